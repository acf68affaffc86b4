# SPDX-License-Identifier: GPL-2.0-or-later
"""Throttled VMs under libvirt, on a host with no map, module or pool."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from clouds import PROJECT, rewrite
from vms import policy, start_paused
from zebram_lab import MIB, Guest, Host, HostOptions, System
from zebram_lab.dram import Dram, DramOptions
from zebram_lab.hammerer import Hammerer
from zebram_lab.patterns import PATTERNS
from zebram_lab.registers import Registers

pytestmark = pytest.mark.one_kernel

ROOT = "/sys/fs/resctrl"
LOCK = "/run/zebram/throttle.lock"
THRESHOLD, AGGRESSORS = 31000, 19
DRAM = DramOptions(threshold=2 * THRESHOLD, trr_rows=8)
LATER_HOOK = "/etc/libvirt/hooks/qemu.d/zz-test"


@pytest.fixture(scope="module")
def rig(bench, kernel):
    """Two CPUs, each with an L3 of its own."""
    with Registers() as registers, Dram(DRAM) as dram:
        options = HostOptions(kernel=kernel, cpus=2, plugins=[dram.plugin], time_limit=600)
        host = bench.start(Host(registers.attach(options)))
        dram.attach(host)
        dram.obey(registers)
        host.registers, host.dram = registers, dram
        yield host
        bench.clear()


@pytest.fixture
def throttled(rig):
    """throttled(name, options) is a VM that is hardened with policy none, and not yet started."""

    def make(name, options="", devices="", tuning="", confined=False, system=None):
        guest = guests.push(Guest(rig, name, system))
        if not confined:
            guest.unconfine()
        guest.xml = guest.xml.replace("</devices>", f"{devices}</devices>{tuning}")
        guest.harden(f"--policy none --throttle {options}")
        guest.define()
        return guest

    rig.run(f"zebram throttle set --threshold {THRESHOLD} --aggressors {AGGRESSORS}")
    with ExitStack() as guests:
        yield make
    rig.run(
        'while [ -n "$(ls /run/zebram/vm)" ] || pgrep -f "^[^ ]*zebram hook"; do sleep 0.2; done',
        30,
    )
    assert rig.run(f"ls -d {ROOT}/zebram-* /run/zebram/throttle", check=False).stdout == ""


def tasks(guest):
    """QEMU's threads and its vhost workers, by id, with their names."""
    pid = guest.pid
    listing = guest.host.run(
        f"ps -Lo tid=,comm= {pid}; ps -Leo tid=,comm= | grep ' vhost-{pid}$'", check=False
    )
    return dict(line.split(maxsplit=1) for line in listing.stdout.splitlines())


def outside(guest, group):
    """The names of its tasks that are not in `group`. QEMU's helper threads come and go."""
    before = tasks(guest)
    inside = guest.host.run(f"cat {ROOT}/{group}/tasks").stdout.split()
    return [name for tid, name in tasks(guest).items() if tid in before and tid not in inside]


def limits(host, cos):
    return [host.registers[cpu].limits[cos] for cpu in (0, 1)]


def tightest(sites):
    """The one with the most victims that have an aggressor on each side."""
    return max(sites, key=lambda site: sum(row + 2 in site.positions for row in site.positions))


def test_a_sufficient_limit_stops_the_19_sided_pattern(rig, throttled):
    """The VM starts unhardened, so that the same rows are hammered before and after."""
    dram = rig.dram
    system = System(kernel=rig.options.kernel, memory=256 * MIB, cpus=2)
    guest = throttled("attacker", system=system)
    guest.harden("--undo")
    guest.start()
    rig.run("virsh vcpupin attacker 0 0 && virsh vcpupin attacker 1 1")
    hammerers = [Hammerer(guest, dram, "32", f"exec taskset -c {cpu}") for cpu in (0, 1)]
    for hammerer in hammerers:
        hammerer.locate()
    # In different banks, since one bank serves one access at a time.
    first = tightest(hammerers[0].sites(PATTERNS["19-sided"], 200))
    others = hammerers[1].sites(PATTERNS["19-sided"], 200)
    second = tightest(site for site in others if site.bank != first.bank)

    def attack(vcpus):
        """The flips, and the accesses in a refresh window."""
        dram.reset()
        with ThreadPoolExecutor() as pool:
            rounds = [THRESHOLD * 5 // 4] * vcpus
            list(pool.map(Hammerer.hammer, hammerers, (first, second), rounds))
        counts = dram.counts()
        outcome = len(dram.flips()), counts.accesses * DRAM.window_ns // counts.time_ns
        print(f"{vcpus} vCPUs, limits {limits(rig, 1)}: {outcome}, peak {counts.peak}")
        return outcome

    assert attack(1)[0] > 0

    rig.run("zebram throttle on --vm attacker")
    (tenant,) = rig.json("zebram throttle status --json")["tenants"]
    allowed = tenant["plan"]["accesses_allowed"]
    (flips_of_one, rate_of_one), (flips_of_two, rate_of_two) = attack(1), attack(2)
    assert flips_of_one == flips_of_two == 0
    assert 1.9 * rate_of_one < rate_of_two <= allowed < THRESHOLD * AGGRESSORS

    # Had the limit not been divided among the L3s, or been higher still.
    rig.run(f"echo 'MB:0=2;1=2' >{ROOT}/zebram-1/schemata")
    assert attack(2)[1] > THRESHOLD * AGGRESSORS
    rig.run(f"echo 'MB:0=4;1=4' >{ROOT}/zebram-1/schemata")
    assert attack(1)[0] > 0
    guest.stop()
    rig.run("zebram throttle on")


def test_the_guest_does_not_run_before_it_is_in_its_class(rig, throttled):
    """A later hook takes the ledger's lock, which stalls the keeper. Then the keeper is killed."""
    guest = throttled("held")
    hold = f"flock {LOCK} sh -c 'touch /run/held; while [ -e /run/held ]; do sleep 0.2; done'"
    rig.put(
        f'#!/bin/sh\n[ "$2" = start ] || exit 0\nsetsid {hold} </dev/null >/dev/null 2>&1 &\n'
        "until [ -e /run/held ]; do sleep 0.1; done\n",
        LATER_HOOK,
    )
    rig.run(f"chmod +x {LATER_HOOK}; mount -t debugfs none /sys/kernel/debug", check=False)

    def exits():
        return int(rig.run(f"cat /sys/kernel/debug/kvm/{guest.pid}-*/exits").stdout)

    start = rig.spawn("virsh start held")
    try:
        waiting = rig.run("until grep -e '-> FLOCK' /proc/locks; do sleep 0.2; done; sleep 2", 60)
        assert "CPU 0/KVM" in outside(guest, "zebram-1") and exits() == 0
        rig.run("kill -KILL " + re.search(r"WRITE (\d+)", waiting.stdout)[1])
    finally:
        rig.run(f"rm -f {LATER_HOOK} /run/held")
    assert "pass-withheld-by-zebram" in start.wait(60, check=False).stderr

    rig.virsh("start held")
    assert outside(guest, "zebram-1") == [] and exits() > 0


@pytest.mark.long
def test_a_pinned_vm_starts_where_one_that_is_not_is_refused(rig, throttled):
    rig.run("zebram throttle set --threshold 13000")
    throttled("free")
    done = rig.run("virsh start --paused free", check=False)
    assert done.status and "no limit is sufficient" in done.stderr

    pins = "<cputune><vcpupin vcpu='0' cpuset='1'/><emulatorpin cpuset='1'/></cputune>"
    throttled("pinned", tuning=pins)
    rig.run("virsh start --paused pinned && zebram throttle status")
    rig.virsh("vcpupin pinned 0 0")
    for command in ("throttle status", "status", "audit", "audit --no-monitor pinned"):
        assert "not counted" in rig.run(f"zebram {command}", check=False).stdout, command
    report = rig.json("zebram audit --json")
    assert report["policy_none"] == report["tenants"][0]["vms"] == ["pinned"]


@pytest.mark.long
def test_policy_none_does_not_start_without_the_hook(rig, throttled):
    throttled("bare")
    hook = "/etc/libvirt/hooks/qemu.d/zebram"
    done = rig.run(f"chmod -x {hook}; virsh start --paused bare; chmod +x {hook}")
    assert "needs-the-zebram-libvirt-hook" in done.stderr
    rig.virsh("start --paused bare")


@pytest.mark.long
def test_the_hosts_policy_throttles_a_nova_project_as_one_tenant(rig, throttled):
    """It comes last, because it gives the host a pool."""
    rig.set_up_zebram()
    settings = "unhardened = fence\nunhardened-throttle = best-effort"
    with policy(rig, settings), ExitStack() as stack:
        guests = [stack.push(Guest(rig, name)) for name in ("first", "second")]
        for guest in guests:
            start_paused(rewrite(guest, "nova-plain").unconfine())
        (tenant,) = rig.json("zebram audit --json")["tenants"]
        assert (tenant["name"], sorted(tenant["vms"])) == (PROJECT, ["first", "second"])
        assert [outside(guest, "zebram-1") for guest in guests] == [[], []]
