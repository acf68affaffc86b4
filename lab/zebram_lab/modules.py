# SPDX-License-Identifier: GPL-2.0-or-later
"""Building kernel modules against the lab's kernels."""

import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from .cache import cached, tree_digest
from .kernel import Kernel
from .tools import call


def build_modules(kernel: Kernel, tree: Path, sparse: bool = False) -> Path:
    """Build a copy of a source tree. The folder returned holds its modules and `log`."""

    def build(folder: Path) -> None:
        copy = shutil.copytree(tree, folder / "source")
        options = [f"-j{os.cpu_count()}", "W=1", "CONFIG_DEBUG_INFO_BTF_MODULES="]
        if sparse:
            options.append("C=2")
        log = call("make", "-s", "-C", kernel.headers, f"M={copy}", *options, "modules")
        (folder / "log").write_text(log.replace(str(copy), tree.name))
        for module in copy.rglob("*.ko"):
            call("strip", "--strip-debug", "-o", folder / module.name, module)
        shutil.rmtree(copy)

    recipe = (kernel.release, tree_digest(tree), sparse)
    return cached("module", recipe, build, f"building {tree.name} for Linux {kernel.series}")


def own_warnings(log: str) -> list[str]:
    """The lines of a build log that find fault with the module.

    Sparse also objects to the kernel's own headers, which alone have absolute paths in the log.
    The compiler's warnings count wherever they point.
    """
    in_tree = r"[^/\s]\S*:.*\b(?:warning|error):.*"
    return re.findall(rf"^(?:{in_tree}|.* \[-W.*\]|WARNING: modpost.*)$", log, re.MULTILINE)


def _has_what_it_needs(kernel: Kernel, tree: Path) -> bool:
    """Whether DKMS would build the tree for a kernel with these settings."""
    text = "".join(path.read_text() for path in tree.glob("dkms.conf"))
    needed = " ".join(re.findall(r'^BUILD_EXCLUSIVE_CONFIG="(.*)"', text, re.MULTILINE)).split()
    config = (kernel.headers / ".config").read_text()
    return all((f"\n{name.lstrip('!')}=" in config) != name.startswith("!") for name in needed)


def module_files(kernel: Kernel, trees: Iterable[Path]) -> dict[str, Path]:
    """The modules of `trees` and the index that modprobe needs, by their path in a machine."""
    if kernel.series.endswith("-cloud"):
        # It is for guests, and lacks some of what the host's modules call.
        trees = [tree for tree in trees if not re.match("zebram-(?!swap-)", tree.name)]
    trees = [tree for tree in trees if _has_what_it_needs(kernel, tree)]
    built = [ko for tree in trees for ko in sorted(build_modules(kernel, tree).glob("*.ko"))]
    inside = f"lib/modules/{kernel.release}"

    def index(folder: Path) -> None:
        top = folder / inside
        shutil.copytree(kernel.modules, top, ignore=shutil.ignore_patterns("kernel"))
        (top / "updates").mkdir()
        for module in built:
            shutil.copy(module, top / "updates")
        (top / "kernel").symlink_to(kernel.modules / "kernel")
        call("depmod", "-b", folder, kernel.release)
        (top / "kernel").unlink()

    folder = cached("index", (kernel.folder, built), index)
    return {f"/{p.relative_to(folder)}": p for p in (folder / inside).rglob("*") if p.is_file()}
