# SPDX-License-Identifier: GPL-2.0-or-later
"""Debian's QEMU with the series of qemu-patches/ applied, built once."""

import re
from pathlib import Path

from .cache import cached, tree_digest
from .project import install_root
from .tools import LabError, call


def _find_patches() -> Path:
    """The lab runs from a checkout's lab/, or from the copy that is staged under its build/."""
    package = Path(__file__).resolve().parent
    root = install_root()
    if root.parts[-2:] == ("build", "stage"):
        return root.parents[1] / "qemu-patches"
    return package.parents[1] / "qemu-patches"


def patched_qemu() -> Path:
    """The program with every series. It serves as the outer emulator, and inside a host.

    qemu-plugin.h lies beside it.
    """
    patches = _find_patches()
    script = patches / "build"
    if not script.exists():
        raise LabError(f"{script}: not found; run the lab from ZebRAM's source tree")
    stock = call("dpkg-query", "-W", "-f", "${source:Version}", "qemu-system-x86")
    version = re.sub(r"^\d+:(\d+\.\d+).*", r"\1", stock)
    series = sorted({patch.parent.name for patch in patches.glob(f"{version}/*/*.patch")})
    if not series:
        raise LabError(f"{patches}: has no series for QEMU {version}; use Debian 12 or 13")

    def build(folder: Path) -> None:
        call(str(script), folder, *series)

    recipe = (stock, script.read_text(), tree_digest(patches / version))
    return cached("qemu", recipe, build, "building the patched QEMU") / "qemu-system-x86_64"
