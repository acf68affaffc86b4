# SPDX-License-Identifier: GPL-2.0-or-later
"""--swap host under real libvirt and systemd. Only the last test boots a guest."""

import json
import re

import pytest

from vm.test_libvirt import changed, lightened, refusal, start_paused, wait_until_clean
from zebram_lab import MIB, Guest, Host, HostOptions, System
from zebram_lab.dram import Dram
from zebram_lab.guard import PAGE, guard_extents
from zebram_lab.hammerer import Hammerer
from zebram_lab.patterns import PATTERNS
from zebram_lab.registers import Registers

DISK = "/dev/$(grep -lx zebram-swap /sys/block/*/serial | cut -d/ -f4)"
IMAGE = "/var/lib/libvirt/images/served.save"
LOG = "journalctl --sync; journalctl -o cat -u 'zebram-swapd@*'"


def key_of(guest):
    return re.search(r"/run/zebram/swapd/(\w+)/socket", guest.xml)[1]


def unit_of(guest):
    return f"zebram-swapd@{key_of(guest)}"


def server_of(guest):
    return int(guest.host.run(f"systemctl show --value -p MainPID {unit_of(guest)}").stdout)


def files_within_reach(host, pid):
    """The files of any domain that the process's user can read, in its own view of the mounts."""
    user = host.run(f"stat -c '--reuid %u --regid %g' /proc/{pid}/task").stdout.strip()
    find = "find $(awk '/ zebramfs / {print $2}' /proc/mounts) -type f -readable -printf '%f\\n'"
    command = f"nsenter -m -t {pid} setpriv {user} --clear-groups {find}"
    return set(host.run(command, check=False).stdout.split())


def check_the_server_is_confined(guest):
    host, server = guest.host, server_of(guest)
    status = dict(re.findall(r"(\w+):\s+(\S+)", host.run(f"cat /proc/{server}/status").stdout))
    assert status["Uid"] != "0" and int(status["CapBnd"], 16) == 0 and status["Seccomp"] == "2"
    assert files_within_reach(host, server) == {"guard", "swapd"}
    own = {"pc.ram", "aux.ram", "manifest", f"zebram-anchor-{key_of(guest)}"}
    assert files_within_reach(host, guest.pid) == own
    # Every VM's QEMU has the same user, so the socket must not stay.
    assert "socket" not in host.run(f"ls /run/zebram/swapd/{key_of(guest)}").stdout


def check_the_audit(guest, mib):
    (domain,) = guest.host.json(f"zebram audit --json {guest.name}", 300, False)["domains"]
    assert domain["problems"] == [] and server_of(guest) in domain["pids"]
    assert domain["guard_pages"] == mib * MIB // PAGE
    assert domain["safe_pages"] > (mib + 4) * MIB // PAGE


def test_the_server_is_confined_audited_and_not_restarted(zebram_host, new_guest):
    host, guest = zebram_host, lightened(new_guest("served"))
    guest.harden("--swap host")
    start_paused(guest)
    check_the_server_is_confined(guest)
    check_the_audit(guest, 32)
    server = server_of(guest)
    assert host.run(f"systemctl restart {unit_of(guest)}", check=False).status
    assert server_of(guest) == server
    guest.stop()
    wait_until_clean(host)


def test_a_vm_whose_pages_are_with_the_server_is_not_saved(zebram_host, new_guest):
    """An image would lack the swapped pages. The control is the next test."""
    host, guest = zebram_host, lightened(new_guest("served"))
    guest.harden("--swap host")
    start_paused(guest)
    qemu, server = guest.pid, server_of(guest)
    for command in (
        "managedsave served",
        f"save served {IMAGE}",
        f"snapshot-create-as served --memspec {IMAGE} --diskspec vdb,snapshot=no",
    ):
        done = host.run(f"virsh {command}", 300, check=False)
        assert done.status and "'peer mode' in device 'ivshmem'" in done.stderr, done
    assert host.run(f"ls {IMAGE} /var/lib/libvirt/qemu/save/*", check=False).stdout == ""
    assert host.virsh("domstate served").strip() == "paused"
    assert (guest.pid, server_of(guest)) == (qemu, server)
    guest.stop()
    wait_until_clean(host)


def test_control_without_the_server_qemu_has_the_guard_file_and_is_saved(zebram_host, new_guest):
    host, guest = zebram_host, lightened(new_guest("control"))
    guest.harden("--swap guest")
    start_paused(guest)
    assert "guard" in files_within_reach(host, guest.pid)
    guest.stop()
    guest.harden("--swap none")
    start_paused(guest)
    host.virsh("managedsave control", 300)
    host.virsh("managedsave-remove control")
    wait_until_clean(host)


@pytest.mark.long
def test_a_start_that_fails_leaves_nothing(zebram_host, new_guest):
    host, guest = zebram_host, lightened(new_guest("unserved"))
    guest.harden("--swap host")
    with changed(host, "chmod -x /usr/sbin/zebram-swapd", "chmod +x /usr/sbin/zebram-swapd"):
        assert "swap server did not start" in refusal(guest)
    wait_until_clean(host)
    # This time the server runs, and waits for a QEMU that never comes.
    arguments = "<q:arg value='-no-such-option'/></q:commandline></domain>"
    namespace = "http://libvirt.org/schemas/domain/qemu/1.0"
    guest.xml = guest.xml.replace("</domain>", f"<q:commandline xmlns:q='{namespace}'>{arguments}")
    assert "no-such-option" in refusal(guest)
    wait_until_clean(host)
    assert server_of(guest) == 0


@pytest.mark.long
def test_the_server_is_in_its_vms_throttle_class(bench, kernel):
    with Registers() as registers:
        host = bench.start(Host(registers.attach(HostOptions(kernel=kernel, time_limit=600))))
        host.set_up_zebram("384M")
        host.run("zebram throttle set --threshold 100000 --aggressors 19")
        guest = lightened(Guest(host))
        guest.harden("--swap host --throttle")
        start_paused(guest)
        members = set(map(int, host.run("cat /sys/fs/resctrl/zebram-*/tasks").stdout.split()))
        # Its parent is not, so it did not inherit the class.
        assert {guest.pid, server_of(guest)} <= members and 1 not in members
        bench.clear()


def swap_out(guest, mib):
    """Returns a `fill` whose memory limit has pushed most of its pages to the disk."""
    guest.run(
        f"swapon {DISK} && mount -t cgroup2 none /sys/fs/cgroup && cd /sys/fs/cgroup &&"
        " echo +memory >cgroup.subtree_control && mkdir small && echo 6M >small/memory.high"
    )
    fill = guest.spawn(f"echo $$ >/sys/fs/cgroup/small/cgroup.procs; exec fill {mib}")
    assert fill.read_line(300).strip() == "filled"
    return fill


def counters_of(guest):
    """The server answers a signal in the journal."""
    host = guest.host
    host.run(f"kill -USR1 {server_of(guest)}")
    return json.loads(host.run(f"until ({LOG}) | grep '^{{'; do sleep 0.2; done").stdout)


@pytest.mark.long
def test_a_stock_guest_swaps_while_it_hammers_and_gets_errors_when_the_server_dies(boot, kernel):
    with Dram() as dram:
        host = boot(full=True, plugins=[dram.plugin], time_limit=900)
        dram.attach(host)
        host.set_up_zebram()
        # Records fill guard memory from its start, beside the guest's lowest addresses.
        guest = Guest(host, system=System(kernel=kernel, memory=256 * MIB, cmdline="memmap=8M$4M"))
        guest.harden("--swap host")
        guest.start()
        assert "(enforce)" in host.run(f"cat /proc/{guest.pid}/attr/current").stdout
        fill = swap_out(guest, 40)
        assert "zebram" not in guest.run("cat /proc/modules").stdout

        hammerer = Hammerer(guest, dram, f"/dev/mem {4 * MIB} {8 * MIB}")
        hammerer.locate()
        dram.apply()
        hammerer.run(PATTERNS["zebra-aware"], 24)
        flips, guard = dram.flips(), guard_extents(guest)
        fill.write("\n")
        verdict = json.loads(fill.read_line(300))
        counters = counters_of(guest)
        assert flips and all(any(0 <= f.address - at < n for at, n in guard) for f in flips)
        assert (verdict["wrong"], verdict["lost"]) == (0, 0)
        assert counters["repaired"] and not counters["lost"]

        read = f"dd if={DISK} of=/dev/null bs=4K count=1 iflag=direct"
        guest.run(read)
        host.run(f"kill -KILL {server_of(guest)}")
        assert "Input/output error" in guest.run(read, check=False).stderr
        assert host.run(f"systemctl start {unit_of(guest)}", check=False).status
        assert "has been used" in host.run(LOG).stdout
        assert "Input/output error" in guest.run(read, check=False).stderr
        guest.stop()
        wait_until_clean(host)
