# SPDX-License-Identifier: GPL-2.0-or-later
"""Hardened VMs under real libvirt, stock QEMU and AppArmor. Only one test boots a guest."""

import os
import re
from contextlib import contextmanager
from shlex import quote

import pytest

from vm.test_module import PAGE, TRIPWIRE, frames_of
from vms import audit, domains, lightened, refusal, start_paused, traces, wait_until_clean

HOOK = "/etc/libvirt/hooks/qemu.d/zebram"
DISK = "/var/lib/libvirt/images/direct.img"
MARK = "not-for-the-next-owner"


@contextmanager
def changed(host, change, restore):
    host.run(change)
    try:
        yield
    finally:
        host.run(restore)


@pytest.fixture
def small(zebram_host, new_guest):
    """small(name, options) is a hardened VM that is not meant to boot."""

    def make(name="small", options="", mib=32):
        guest = lightened(new_guest(name), mib)
        guest.harden(options)
        return guest

    return make


def check_apparmor_confines(guest):
    host = guest.host
    assert re.match(
        r"libvirt-.* \(enforce\)", host.run(f"cat /proc/{guest.pid}/attr/current").stdout
    )
    # QEMU's user may write in /dev/shm; its profile allows only the guard file there.
    dump = '{"execute":"pmemsave","arguments":{"val":0,"size":8,"filename":"/dev/shm/probe"}}'
    assert "Permission denied" in host.virsh(f"qemu-monitor-command {guest.name} '{dump}'")
    host.run("setpriv --reuid libvirt-qemu touch /dev/shm/probe && rm /dev/shm/probe")


def add_direct_disk(guest):
    guest.host.run(f"head -c 4M /dev/urandom >{DISK}")
    guest.xml = guest.xml.replace(
        "</devices>",
        "<disk type='file'><driver type='raw' cache='none' io='native'/>"
        f"<source file='{DISK}'/><target dev='vdc' bus='virtio'/>"
        "<address type='pci' bus='0' slot='0x18'/></disk></devices>",
    )


def check_direct_io(guest):
    host = guest.host
    fd = f"$(find /proc/{guest.pid}/fd -lname {DISK} -printf %f -quit)"
    flags = host.run(f"awk '/^flags/ {{print $2}}' /proc/{guest.pid}/fdinfo/{fd}").stdout
    assert int(flags, 8) & os.O_DIRECT
    read = guest.run("dd if=/dev/vdc bs=1M iflag=direct | md5sum").stdout
    assert read == host.run(f"md5sum <{DISK}").stdout
    guest.run(f"yes {MARK} | dd of=/dev/vdc bs=1M count=1 iflag=fullblock oflag=direct")
    host.run(f"yes {MARK} | cmp -n 1M - {DISK} && rm {DISK}")


def test_a_guest_runs_on_safe_rows_and_leaves_nothing_when_killed(zebram_host, new_guest):
    host, guest = zebram_host, new_guest()
    add_direct_disk(guest)
    guest.harden()
    guest.start()
    verdict = audit(guest)
    check_apparmor_confines(guest)
    check_direct_io(guest)
    # The guest finds its device by the manifest's path, and writes past its cache.
    guest.run(
        "zebram-swap enable --no-swapon --cache-size 256K &&"
        f" yes {MARK} | dd of=/dev/zebram0 bs=1M count=2 iflag=fullblock oflag=direct &&"
        f" yes {MARK} | head -c 1M >/run/mark"
    )
    (domain,) = domains(host)
    regions = {region["name"]: region["extents"] for region in domain["regions"]}

    def holding_more_than(blank):
        return {
            name
            for name, extents in regions.items()
            if any(host.read(frame, PAGE) != blank for frame in frames_of(extents))
        }

    assert holding_more_than(bytes(PAGE)) & holding_more_than(TRIPWIRE) >= {"pc.ram", "guard"}
    guest.check()
    host.run(f"kill -KILL {guest.pid}")
    wait_until_clean(host)
    guest.stop()
    assert holding_more_than(TRIPWIRE) == set()
    assert verdict.status == 0, verdict


def test_other_vms_are_untouched_and_fail_the_audit(zebram_host, new_guest):
    guest = lightened(new_guest("ordinary"))
    odd = "<metadata><x:x xmlns:x='urn:x'>" + "<a>" * 100 + "</a>" * 100 + "</x:x></metadata>"
    guest.xml = guest.xml.replace("</name>", "</name>" + odd)
    start_paused(guest)
    assert traces(zebram_host) == "" and domains(zebram_host) == []
    verdict = audit(guest)
    assert verdict.status == 1 and "ordinary" in verdict.stdout + verdict.stderr, verdict


def test_cells_dimms_odd_names_and_libvirts_own_xml(zebram_host, new_guest, small):
    host = zebram_host
    fenced = small("fenced", "--policy fenced")
    start_paused(fenced)

    guest = lightened(new_guest("-ä long name; $(false), and more"))
    cell = "memory='16' unit='M' memAccess='private'/>"
    dimm = "<memory model='dimm'><target><size unit='M'>8</size><node>1</node></target></memory>"
    guest.xml = re.sub("<cpu [^>]*/>|<cpu .*</cpu>", "", guest.xml, flags=re.S).replace(
        "</devices>",
        f"{dimm}</devices><maxMemory slots='2' unit='G'>1</maxMemory>"
        f"<cpu><numa><cell id='0' cpus='0' {cell}<cell id='1' {cell}</numa></cpu>",
    )
    guest.define()
    dump = f"dumpxml --inactive --domain {quote(guest.name)}"
    guest.xml = host.virsh(dump)
    guest.harden()
    start_paused(guest)
    mapped = host.run(f"cat /proc/{guest.pid}/maps").stdout
    assert {"ram-node0", "ram-node1", "dimm0"} <= set(re.findall(r"/qemu/ram/.*/(\S+)", mapped))
    verdicts = [audit(guest), audit(fenced)]

    host.run("systemctl restart libvirtd")
    assert host.virsh("domstate fenced").strip() == "paused"
    undone = host.run("zebram harden --undo", stdin=host.virsh(dump)).stdout
    assert not re.search("urn:zebram|opt/zebram|<shmem|<memoryBacking", undone)
    assert undone.count('memAccess="private"') == 2
    guest.stop()
    fenced.stop()
    wait_until_clean(host)
    assert [verdict.status for verdict in verdicts] == [0, 0], verdicts


def test_no_start_without_the_hook(zebram_host, small):
    host, guest, never_run = zebram_host, small(), small("new")
    start_paused(guest)
    with changed(host, f"chmod -x {HOOK}", f"chmod +x {HOOK}"):
        # Nothing cleans up after this run, and its manifest must not serve the next.
        host.virsh("destroy small")
        assert "needs-the-zebram-libvirt-hook" in refusal(guest)
        assert "needs-the-zebram-libvirt-hook" in refusal(never_run)
    start_paused(guest)
    assert len([domain for domain in domains(host) if not domain["dying"]]) == 1
    guest.stop()
    wait_until_clean(host)


def test_no_start_when_the_pool_is_too_small(zebram_host, small):
    assert "pool is too small" in refusal(small(mib=768))
    wait_until_clean(zebram_host)


def killed_at(call, nth, command, host):
    kill = f"strace -o /dev/null -e trace={call} -e inject={call}:signal=KILL:when={nth}"
    return host.run(f"{kill} {command}", check=False).status not in (0, 1, 2)


def test_a_killed_hook_leaks_nothing(zebram_host, small):
    """Kills a start at each of the system calls that change the host, then releases twice."""
    host, guest = zebram_host, small()
    start_paused(guest)
    live = host.virsh("dumpxml small")
    guest.stop()
    wait_until_clean(host)
    host.put(live, "/run/live.xml")
    ram = "/var/lib/libvirt/qemu/ram/" + re.search(r"id='(\d+)'", live)[1] + "-small"
    for call, nth in ("ioctl", 1), ("symlink", 1), ("mount", 1), ("mount", 2), ("symlink", 2):
        host.run(f"mkdir {ram}")
        assert killed_at(call, nth, "zebram hook small start </run/live.xml", host), call
        assert "/run/zebram/vm/" in traces(host), call
        host.run(f"zebram hook small release && zebram hook small release && rm -df {ram}")
        wait_until_clean(host)


@pytest.mark.long
def test_another_start_finishes_releases_that_were_killed_or_never_ran(zebram_host, small):
    host = zebram_host
    killed, missed, running, other = map(small, ("killed", "missed", "running", "other"))
    for guest in killed, missed, running:
        start_paused(guest)
    with changed(host, f"chmod -x {HOOK}", f"chmod +x {HOOK}"):
        killed.stop()
        assert killed_at("umount2", 1, "zebram hook killed release", host)
        assert len(domains(host)) == 3
        missed.stop()
    start_paused(other)
    assert {d["vm"] for d in domains(host) if not d["dying"]} == {"running", "other"}
    running.stop()
    other.stop()
    wait_until_clean(host)


def test_no_start_without_the_module(zebram_host, small):
    guest = small()
    with changed(zebram_host, "rmmod zebram", "modprobe zebram && zebram pool reserve"):
        assert re.search("module.* not loaded|zebram.ko.* not loaded", refusal(guest))
        assert traces(zebram_host) == ""
