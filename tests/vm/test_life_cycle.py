# SPDX-License-Identifier: GPL-2.0-or-later
"""One hardened guest under AppArmor, through all that an operator does to it on one host."""

import pytest

from vms import (
    LONG_WAIT,
    Data,
    audit,
    domains,
    lightened,
    start_paused,
    swap_status,
    swapping_guest,
    wait_until_clean,
)
from zebram_lab import KERNELS, MIB, Guest

pytestmark = pytest.mark.parametrize("kernel", KERNELS[:1], indirect=True, ids="linux-{}.x".format)

BALLOON = (
    "<memballoon model='virtio' freePageReporting='on'>"
    "<address type='pci' bus='0' slot='0x18'/></memballoon>"
)


@pytest.fixture(scope="module")
def guest(boot):
    host = boot(full=True)
    host.set_up_zebram()
    guest = swapping_guest(host)
    guest.xml = guest.xml.replace("<memballoon model='none'/>", BALLOON)
    guest.xml = guest.xml.replace("<on_reboot>destroy", "<on_reboot>restart")
    guest.harden()
    guest.start()
    return guest


@pytest.fixture(scope="module")
def data(guest):
    guest.run("modprobe virtio_balloon")
    return Data(guest)


@pytest.fixture(autouse=True)
def still_isolated(guest):
    yield
    guest.check()
    verdict = audit(guest)
    assert verdict.status == 0, verdict


def rows(guest):
    (domain,) = [d for d in domains(guest.host) if d["vm"] == guest.name]
    return domain["regions"]


def boot_id(machine):
    return machine.run("cat /proc/sys/kernel/random/boot_id").stdout


def set_balloon(guest, mib):
    guest.host.run(
        f"virsh setmem guest {mib}M &&"
        f" until virsh dommemstat guest | grep -qx 'actual {mib * 1024}'; do sleep 0.5; done",
        LONG_WAIT,
    )


@pytest.mark.long
def test_the_balloon_keeps_frames_and_data(guest, data):
    before = rows(guest)
    set_balloon(guest, 144)
    assert audit(guest).status == 0
    set_balloon(guest, 160)
    data.check()
    assert rows(guest) == before
    assert b"ram_block_discard" not in guest.host.get("/var/log/libvirt/qemu/guest.log")


@pytest.mark.long
def test_libvirtd_restarts_even_with_a_broken_zebram(guest):
    host, qemu = guest.host, guest.pid
    host.run("mount --bind /bin/false /usr/sbin/zebram")
    try:
        host.run("systemctl restart libvirtd")
        assert host.virsh("domstate guest").strip() == "running"
    finally:
        host.run("umount --lazy /usr/sbin/zebram")
    assert guest.pid == qemu


def test_a_saved_guest_is_restored_on_other_rows(guest, data):
    host, before = guest.host, rows(guest)
    usurper = lightened(Guest(host, "usurper"), 160)
    usurper.harden()
    with guest.detached():
        host.virsh("managedsave guest", LONG_WAIT)
        wait_until_clean(host)
        start_paused(usurper)
        host.virsh("start guest", LONG_WAIT)
    usurper.stop()
    assert rows(guest) != before
    data.check()


@pytest.mark.long
def test_a_rebooted_guest_gets_its_swap_again(guest):
    before, first_boot = rows(guest), boot_id(guest)
    guest.run("sync")
    with guest.detached():
        guest.host.virsh("reset guest")
    assert boot_id(guest) != first_boot and rows(guest) == before
    Data(guest).check()
    assert swap_status(guest)["repaired"] == 0


@pytest.mark.long
def test_autostart_after_a_reboot_of_the_host(guest):
    host, first_boot = guest.host, boot_id(guest.host)
    guest.run("sync")
    host.run("systemctl enable zebram-pool && virsh autostart guest && virsh destroy guest")
    host.reboot()
    assert boot_id(host) != first_boot
    host.run("until virsh domstate guest | grep -q running; do sleep 1; done", 300)
    guest.connect()
    guest.run("zebram-swap enable")


@pytest.mark.long
def test_parallel_starts_share_out_the_pool(guest):
    """The pool has room for some of them. Those get rows of their own, and the others nothing."""
    host = guest.host
    crowd = [lightened(Guest(host, f"crowd{number}"), 48) for number in range(5)]
    aux = max(region["file_bytes"] for region in rows(guest) if region["name"] == "aux.ram")
    room = host.json(f"zebram pool --capacity 48M --aux-size {aux // MIB}M --json")["vms"]
    assert 1 < room < len(crowd)
    for vm in crowd:
        vm.harden()
        vm.define()
    jobs = {vm.name: host.spawn(f"virsh start --paused {vm.name}") for vm in crowd}
    done = {name: job.wait(LONG_WAIT, check=False) for name, job in jobs.items()}
    refused = {name for name, result in done.items() if result.status}
    assert len(crowd) - len(refused) == room
    assert all("pool is too small" in done[name].stderr for name in refused)
    assert {domain["vm"] for domain in domains(host)} == {"guest", *done} - refused
    host.run("zebram audit", LONG_WAIT)
    for vm in crowd:
        vm.stop()
