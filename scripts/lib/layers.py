# SPDX-License-Identifier: GPL-2.0-or-later
"""Checks that each folder of host/ includes only itself and those that host/meson.build puts first.

Usage: layers.py HOST-FOLDER
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path


def read_ranks(host: Path) -> dict[str, int]:
    rows = re.findall(r"^  \[(.*)\],$", (host / "meson.build").read_text(), re.MULTILINE)
    return {name: rank for rank, row in enumerate(rows) for name in re.findall(r"\w+", row)}


def faults(host: Path) -> Iterator[str]:
    ranks = read_ranks(host)
    for path in sorted(host.glob("*/**/*.[ch]")):
        folder = path.relative_to(host).parts[0]
        if folder not in ranks:
            yield f"{path}: give its folder a place in {host}/meson.build"
            continue
        for number, line in enumerate(path.read_text().splitlines(), 1):
            found = re.match(r'#include ["<](?:\.\./)*(\w+)/', line)
            if found and found[1] != folder and ranks.get(found[1], -1) >= ranks[folder]:
                yield f"{path}:{number}: {folder}/ may not include {found[1]}/; move what it needs"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]))) or None)
