# SPDX-License-Identifier: GPL-2.0-or-later
"""Memory besides the guest's RAM, in paused VMs under libvirt."""

import re

import pytest

from vms import audit, lightened, refusal, start_paused, wait_until_clean

pytestmark = pytest.mark.one_kernel

VIDEO = "<video><model type='vga'/></video>"
SHMEM = "<shmem name='other'><model type='ivshmem-plain'/><size unit='M'>2</size></shmem>"
HUGE_DIMM = (
    "<memory model='dimm'><source><pagesize unit='KiB'>2048</pagesize></source>"
    "<target><size unit='M'>8</size><node>0</node></target></memory>"
)
NIC = "<interface type='user'><model type='virtio'/></interface>"
PORTS = (
    "<controller type='pci' index='0' model='pcie-root'/>"
    + "<controller type='pci' model='pcie-root-port'/>" * 3
    + "<controller type='pci' model='pcie-to-pci-bridge'/>"
)
ONE_CELL = (
    "<maxMemory slots='2' unit='G'>1</maxMemory>"
    "<cpu><numa><cell id='0' cpus='0' memory='32' unit='M'/></numa></cpu>"
)
WRAPPER = "/usr/bin/qemu-wrapper"


@pytest.fixture
def small(zebram_host, new_guest):
    def make(devices="", options=""):
        guest = lightened(new_guest("small"))
        guest.xml = guest.xml.replace("<cpu mode='host-passthrough'/>", ONE_CELL)
        guest.xml = guest.xml.replace("</devices>", f"{devices}</devices>")
        guest.harden(f"--policy fenced {options}")
        return guest

    return make


def attach(guest, device):
    return guest.host.run("virsh attach-device small /dev/stdin", stdin=device, check=False)


def test_devices_plugged_in_later_are_covered_or_fail_cleanly(zebram_host, small):
    host, guest = zebram_host, small(VIDEO + PORTS)
    start_paused(guest)
    before = host.json("zebram audit small --json")["domains"][0]
    host.run("echo 4 >/proc/sys/vm/nr_hugepages")
    try:
        refused = [attach(guest, HUGE_DIMM), attach(guest, SHMEM)]
    finally:
        host.run("echo 0 >/proc/sys/vm/nr_hugepages; rm -f /dev/shm/other")
    assert all("Operation not permitted" in done.stderr for done in refused), refused
    assert attach(guest, NIC).status == 0
    after = host.json("zebram audit small --json")["domains"][0]
    assert after["uncovered_blocks"] == [] and after["aux_pages"] > before["aux_pages"] > 4096

    assert host.virsh("domstate small").strip() == "paused"
    assert "custom-monitor" not in host.virsh("dominfo small")
    assert not re.search("VmFlags:.* mg", host.get(f"/proc/{guest.pid}/smaps").decode())


def test_allowed_memory_is_printed_with_the_verdict(zebram_host, small):
    guest = small(SHMEM, "--allow-uncovered")
    start_paused(guest)
    verdict, status = audit(guest), zebram_host.run("zebram status").stdout
    guest.stop()
    zebram_host.run("rm /dev/shm/other")
    exception = "small: isolated, except for 2 MiB that --allow-uncovered accepts"
    assert verdict.status == 0 and exception in verdict.stdout and exception in status

    guest.xml = guest.xml.replace(' allow-uncovered="yes"', "")
    assert "--allow-uncovered" in refusal(guest)


@pytest.mark.parametrize(
    "sabotage",
    ["LD_PRELOAD=", 'set -- "${@//\\/var\\/lib\\/libvirt\\/qemu\\/ram\\/*-small//tmp}"'],
    ids=["no library", "other memory"],
)
def test_an_emulator_that_evades_the_cover_does_not_start(zebram_host, small, sabotage):
    script = f'#!/bin/bash\nexport LD_PRELOAD=libzebram-cover.so\n{sabotage}\nexec kvm "$@"\n'
    zebram_host.put(script, WRAPPER)
    zebram_host.run(f"chmod 755 {WRAPPER}")
    assert "needed shared library" in refusal(small(f"<emulator>{WRAPPER}</emulator>"))
    wait_until_clean(zebram_host)
