# SPDX-License-Identifier: GPL-2.0-or-later
"""What zebram harden and the hook do with memory that cannot be placed in a VM's rows."""

import xml.etree.ElementTree as ET

import pytest

from cli.test_harden import OURS, PLAIN, QEMU, arguments, canonical, having

OVERRIDE = (
    f"<qemu:override {QEMU}><qemu:device alias='video0'><qemu:frontend>"
    "<qemu:property name='hostmem' type='unsigned' value='4096'/>"
    "</qemu:frontend></qemu:device></qemu:override>"
)
SHMEM = "<shmem name='other'><model type='ivshmem-plain'/></shmem>"
UNPLACED = {
    "shmem": having(SHMEM, "devices"),
    "nvdimm": having("<memory model='nvdimm'/>", "devices"),
    "pstore": having("<pstore backend='acpi-erst'><size>8</size></pstore>", "devices"),
    "hostmem argument": arguments("-device", "virtio-vga-gl,hostmem=4G,blob=true"),
    "hostmem property": having(OVERRIDE),
    "preload": having(
        f"<qemu:commandline {QEMU}><qemu:env name='LD_PRELOAD' value='x.so'/></qemu:commandline>"
    ),
}
PLACED = {
    "uefi": PLAIN.replace("<os>", "<os firmware='efi'>"),
    "tpm": having("<tpm model='tpm-crb'><backend type='emulator'/></tpm>", "devices"),
    "assigned device": having(
        "<hostdev mode='subsystem' type='pci'><source><address bus='1'/></source></hostdev>",
        "devices",
    ),
}


@pytest.mark.parametrize("kind", UNPLACED)
@pytest.mark.parametrize("policy", ["zebra", "fenced"])
def test_it_is_refused_unless_it_is_allowed_by_name(zebram, kind, policy):
    harden = ("harden", "--policy", policy)
    assert "--allow-uncovered" in zebram(*harden, stdin=UNPLACED[kind], status=1).stderr
    allowed = zebram(*harden, "--allow-uncovered", stdin=UNPLACED[kind])
    assert "zebram: <" in allowed.stderr
    assert ET.fromstring(allowed.stdout).find(OURS).get("allow-uncovered") == "yes"
    assert zebram("harden", stdin=allowed.stdout).stdout == allowed.stdout
    undone = zebram("harden", "--undo", stdin=allowed.stdout).stdout
    assert canonical(undone) == canonical(UNPLACED[kind])

    zebram("hook", "web", "prepare", stdin=allowed.stdout)
    edited = allowed.stdout.replace(' allow-uncovered="yes"', "")
    assert "--allow-uncovered" in zebram("hook", "web", "prepare", stdin=edited, status=1).stderr


@pytest.mark.parametrize("kind", PLACED)
def test_other_memory_needs_no_option(zebram, kind):
    assert "ordinary rows" not in zebram("harden", stdin=PLACED[kind]).stderr


def test_allowing_it_later_changes_nothing_else(zebram):
    """libvirt takes new XML for a saved VM only if the guest could not tell the difference."""
    saved = zebram("harden", stdin=PLAIN).stdout.replace("</devices>", f"{SHMEM}</devices>")
    saved = saved.replace("<genid/>", "<genid>43dc0cf8-809b-4adb-9bea-a9abb5f3d90e</genid>")
    allowed = zebram("harden", "--allow-uncovered", stdin=saved).stdout
    assert canonical(allowed.replace(' allow-uncovered="yes"', "")) == canonical(saved)


@pytest.mark.parametrize("other", ["--strict", "--policy=none"])
def test_it_cannot_be_allowed_where_that_means_nothing(zebram, other):
    assert "needs" in zebram("harden", "--allow-uncovered", other, stdin=PLAIN, status=2).stderr
