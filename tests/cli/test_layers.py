# SPDX-License-Identifier: GPL-2.0-or-later
"""The lint check for the order of host/'s folders finds what it is there to find."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("folder", "header", "status"),
    [("pool", "core/file.h", 0), ("pool", "libvirt/vm.h", 1), ("map", "throttle/l3.h", 1)],
)
def test_only_earlier_folders_may_be_included(tmp_path, folder, header, status):
    shutil.copy(ROOT / "host/meson.build", tmp_path)
    (tmp_path / folder).mkdir()
    (tmp_path / folder / "new.c").write_text(f'#include "{header}"\n')
    done = subprocess.run([sys.executable, ROOT / "scripts/lib/layers.py", tmp_path])
    assert done.returncode == status
