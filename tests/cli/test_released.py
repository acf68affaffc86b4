# SPDX-License-Identifier: GPL-2.0-or-later
"""What each release wrote still opens. The files under released/ are added to, never changed.

tests/unit/host/released.c opens the labels and the throttle ledger.
"""

import json
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest

from cli.test_harden import canonical

RELEASED = Path(__file__).parent / "released"
HARDENED = sorted(path for path in RELEASED.glob("*/*.xml") if path.name != "original.xml")
GIB = 1 << 30
each_vm = pytest.mark.parametrize("path", HARDENED, ids=lambda p: f"{p.parent.name}/{p.stem}")


def settings(xml):
    found = ET.fromstring(xml).find("metadata/{urn:zebram:vm}vm").attrib
    return {name: value for name, value in found.items() if name != "version"}


@each_vm
def test_the_hook_accepts_a_vm(zebram, path):
    hook = ("hook", "--", "web", "prepare", "begin", "-")
    assert zebram(*hook, stdin=path.read_text()).stderr == ""
    # The control: the hook did read it.
    newer = path.read_text().replace('version="1"', 'version="999"')
    assert "upgrade zebram" in zebram(*hook, stdin=newer, status=None).stderr


@each_vm
def test_hardening_again_keeps_a_vms_settings(zebram, path):
    assert settings(zebram("harden", path).stdout).items() >= settings(path.read_text()).items()


@each_vm
def test_undo_gives_the_original(zebram, path):
    original = path.with_name("original.xml").read_text()
    assert canonical(zebram("harden", "--undo", path).stdout) == canonical(original)


def test_a_host_keeps_its_pool_and_its_map(zebram):
    """Running domains are labelled with the identity, and a new one would stop further starts."""
    done = zebram("pool", "config", "--json", "--config", RELEASED / "0.1/host.conf")
    found = json.loads(done.stdout)
    assert found["pool_ranges"] == [[4 * GIB, 2 * GIB], [8 * GIB, GIB]]
    assert found["map_identity"] == "4e37c278dfe1f4d6"
