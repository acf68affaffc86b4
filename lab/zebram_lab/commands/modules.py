# SPDX-License-Identifier: GPL-2.0-or-later
"""Build the kernel modules for the lab's kernels, and boot nothing."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..kernel import ALL_KERNELS, KERNELS, NEWEST, stock_kernel
from ..modules import build_modules, own_warnings
from ..project import DATA, module_trees
from ..tools import LabError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--kernel", choices=ALL_KERNELS, help="(default: this release's)")
    parser.add_argument(
        "--sparse",
        action="store_true",
        help="fail on any warning, and run sparse for all kernels but the newest",
    )
    parser.add_argument("trees", nargs="*", type=Path, metavar="FOLDER", help="more to build")


def run(arguments: Namespace) -> bool:
    for tree in arguments.trees:
        if not (tree / "Kbuild").is_file():
            raise LabError(f"{tree}: has no Kbuild file; name the folder of a module's source")
    product = module_trees()
    others = [*sorted(path.parent for path in DATA.glob("*/Kbuild")), *arguments.trees]
    clean = True
    for series in [arguments.kernel] if arguments.kernel else KERNELS:
        kernel = stock_kernel(series, bootable=series != NEWEST)
        for tree in [*product, *others]:
            # Debian's sparse is too old to read the newest headers.
            sparse = arguments.sparse and series != NEWEST and tree in product
            folder = build_modules(kernel, tree, sparse)
            for warning in own_warnings((folder / "log").read_text()):
                print(f"Linux {series}: {tree.name}: {warning}", file=sys.stderr)
                clean = False
            for module in sorted(folder.glob("*.ko")):
                print(module)
    return clean or not arguments.sparse
