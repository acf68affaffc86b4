# SPDX-License-Identifier: GPL-2.0-or-later
"""Tenants of processes on the stock kernel's resctrl, seen in the emulated registers."""

import time
from dataclasses import replace

import pytest

from zebram_lab import Machine, Options
from zebram_lab.dram import Dram, DramOptions
from zebram_lab.hammerer import Hammerer
from zebram_lab.patterns import PATTERNS
from zebram_lab.registers import NO_LIMIT, Registers

pytestmark = pytest.mark.long

ROOT = "/sys/fs/resctrl"
LOCK = "/run/zebram/throttle.lock"
NOBODY = "setpriv --reuid 65534 --regid 65534 --clear-groups"
CGROUP = "/sys/fs/cgroup"
# Worth 8 steps.
FIGURES = "--threshold 100000 --aggressors 19"


@pytest.fixture(scope="module")
def rig(bench, kernel):
    """Two CPUs, each with an L3 and a cpuset of its own."""
    with Registers() as registers, Dram() as dram:
        options = Options(kernel=kernel, cpus=2, plugins=[dram.plugin], time_limit=150)
        machine = bench.start(Machine(registers.attach(options)))
        dram.attach(machine)
        dram.obey(registers)
        machine.registers, machine.dram = registers, dram
        machine.run(
            f"mountpoint -q {CGROUP} || mount -t cgroup2 none {CGROUP}; cd {CGROUP} &&"
            "echo +cpuset >cgroup.subtree_control && mkdir 0 1 0,1 &&"
            "for cpus in 0 1 0,1; do echo $cpus >$cpus/cpuset.cpus; done"
        )
        yield machine
        bench.clear()


@pytest.fixture
def machine(rig):
    rig.run(f"rm -rf /etc/zebram/tenants; zebram throttle set {FIGURES}")
    yield rig
    rig.run(
        f"for set in {CGROUP}/[01]*/; do echo 1 >$set/cgroup.kill;"
        " while grep -q . $set/cgroup.threads; do sleep 0.1; done; done;"
        f"rmdir {ROOT}/other* 2>/dev/null; zebram throttle on"
    )
    assert groups(rig) == [] and status(rig) == {}


def groups(machine):
    return machine.run(f"cd {ROOT}; ls -d */tasks | cut -d/ -f1").stdout.split()


def status(machine):
    report = machine.json("zebram throttle status --json", check=False)
    return {tenant["name"]: tenant for tenant in report["tenants"]}


def inside(cpus):
    return f"echo 0 >{CGROUP}/{cpus}/cgroup.procs; exec"


def start(machine, tenant, cpus="0,1", options="", command="sleep 600"):
    run = f"zebram run --throttle --tenant {tenant} {options} --"
    job = machine.spawn(f"{inside(cpus)} {run} sh -c 'echo $$; exec {command}'")
    return int(job.read_line(60))


def refusal(machine, tenant, cpus="0,1", options=""):
    run = f"zebram run --throttle --tenant {tenant} {options} -- echo ran"
    done = machine.run(f"{inside(cpus)} {run}", check=False)
    assert (done.status, done.stdout) == (1, "")
    return done.stderr


def group_of(machine, pid):
    found = machine.run(f"cd {ROOT}; grep -lx {pid} */tasks", check=False)
    return found.stdout.partition("/")[0]


def running_class(machine, tenant, cpu):
    """The class that `cpu` runs while a child of one of the tenant's processes keeps it busy."""
    pid = start(machine, tenant, command=f"taskset -c {cpu} timeout 60 yes >/dev/null")
    deadline = time.monotonic() + 30
    seen = []
    while (len(seen) < 20 or len(set(seen[-20:])) > 1) and time.monotonic() < deadline:
        seen += filter(None, [machine.registers[cpu].cos])
        time.sleep(0.005)
    machine.run(f"kill {pid}; while [ -e /proc/{pid} ]; do sleep 0.1; done")
    return seen[-1]


def limits(machine, cos):
    return [machine.registers[cpu].limits[cos] for cpu in (0, 1)]


def test_two_tenants_get_two_classes_whose_limits_change_live(machine):
    pids = [start(machine, tenant) for tenant in "aab"]
    assert [group_of(machine, pid) for pid in pids] == ["zebram-1", "zebram-1", "zebram-2"]
    a, b = running_class(machine, "a", 0), running_class(machine, "b", 1)
    assert a != b and limits(machine, a) == limits(machine, b) == [4, 4]

    machine.run("zebram throttle set b --threshold 31000")
    assert (limits(machine, a), limits(machine, b)) == ([4, 4], [1, 1])
    machine.run("zebram throttle set --threshold 200000")
    assert (limits(machine, a), limits(machine, b)) == ([8, 8], [1, 1])
    machine.run("zebram throttle set b --inherit && zebram throttle off a")
    assert (limits(machine, a), limits(machine, b)) == ([NO_LIMIT] * 2, [8, 8])
    assert machine.run("zebram throttle status", check=False).status == 1
    assert "limit is off" in refusal(machine, "a")
    machine.run("zebram throttle on && zebram throttle status")
    assert limits(machine, a) == [8, 8] and limits(machine, 0) == [NO_LIMIT] * 2


def test_tenants_share_a_class_until_their_l3s_meet(machine):
    machine.run("zebram throttle set b --threshold 31000")
    a, b = start(machine, "a", "0"), start(machine, "b", "1")
    assert group_of(machine, a) == group_of(machine, b) == "zebram-1"
    assert limits(machine, 1) == [8, 2]

    start(machine, "a", "1")
    assert (group_of(machine, a), group_of(machine, b)) == ("zebram-2", "zebram-1")
    assert (limits(machine, 2), limits(machine, 1)[1]) == ([4, 4], 2)


def test_classes_run_out_and_other_groups_are_left_alone(machine):
    machine.run(f"cd {ROOT}; mkdir $(seq -f other%g 14); echo 'MB:0=77;1=78' >other1/schemata")
    start(machine, "a", "0")
    message = refusal(machine, "b")
    assert "no class of service is left" in message and "Out of CLOSIDs" in message
    start(machine, "b", "1")
    assert len(groups(machine)) == 15 and limits(machine, 1) == [77, 78]


def test_a_limit_that_is_not_sufficient_needs_consent(machine):
    machine.run("zebram throttle set --threshold 13000")
    assert "fewer L3 caches" in refusal(machine, "a") and groups(machine) == []
    start(machine, "a", "0")
    assert "other members require" in refusal(machine, "a", options="--best-effort")
    start(machine, "b", options="--best-effort")
    assert {n: t["sufficient"] for n, t in status(machine).items()} == {"a": True, "b": False}
    assert "tenant 'b'" in machine.run("zebram check", check=False).stdout
    assert machine.run("zebram throttle set --dram ddr4", check=False).status == 1


def test_status_audit_and_metrics_all_say_that_a_limit_is_not_sufficient(machine):
    """The machine has no map and no module, and needs none."""

    def verdicts(command):
        tenants = machine.json(f"zebram {command} --json")["tenants"]
        return {t["name"]: (t["sufficient"], t["best_effort"]) for t in tenants}

    def metrics():
        done = machine.run("zebram metrics", check=False)
        samples = [line.split() for line in done.stdout.splitlines() if line[0] != "#"]
        return done.status, {name.removeprefix("zebram_"): int(value) for name, value in samples}

    strict = 'tenant_sufficient{tenant="a",best_effort="no"}'
    lenient = 'tenant_sufficient{tenant="b",best_effort="yes"}'
    machine.run("zebram throttle set --threshold 13000")
    start(machine, "a", "0")
    start(machine, "b", options="--best-effort")
    for command in ("status", "audit"):
        assert verdicts(command) == {"a": (True, False), "b": (False, True)}
        text = machine.run(f"zebram {command}").stdout
        assert "tenant a: limit sufficient" in text and "tenant b: limit NOT SUFFICIENT" in text
    code, values = metrics()
    assert (code, values[strict], values[lenient]) == (0, 1, 0)
    assert values["audit_complete"] == values["throttle_complete"] == 1

    machine.run("zebram throttle off a")
    code, values = metrics()
    assert (code, values[strict]) == (1, 0)

    machine.run(f"umount {ROOT}")
    code, values = metrics()
    assert (code, values["throttle_complete"]) == (1, 0) and strict not in values
    assert "unmounted" in machine.json("zebram status --json")["throttle_problem"]


def test_status_reads_the_kernel_and_on_mends(machine):
    pid = start(machine, "a", "0")
    for damage, cause in (
        (f"echo MB:0=9 >{ROOT}/zebram-1/schemata", "higher limit"),
        (f"echo {pid} >{CGROUP}/0,1/cgroup.procs; taskset -p 3 {pid}", "not counted"),
    ):
        machine.run(damage)
        assert cause in status(machine)["a"]["reason"]
        machine.run("zebram throttle on && zebram throttle status")
    assert limits(machine, 1) == [4, 4]


def test_a_class_lasts_as_long_as_any_descendant(machine):
    run = "zebram run --throttle --tenant a -- sh -c 'sleep 600 >/dev/null 2>&1 & echo $!'"
    orphan = int(machine.run(f"{inside('0,1')} {run}").stdout)
    # As if commands had been killed before they could write the ledger.
    machine.run(f"mkdir {ROOT}/zebram-7; zebram throttle on")
    assert groups(machine) == ["zebram-1"] and list(status(machine)) == ["a"]
    machine.run("rm /run/zebram/throttle; zebram throttle on")
    assert group_of(machine, orphan) == "zebram-1"


def test_a_running_process_is_taken_with_its_children(machine):
    job = machine.spawn(f"{inside('0')} sh -c 'sleep 600 & echo $$ $!; wait'")
    parent, child = job.read_line(60).split()
    machine.run(f"zebram throttle on late --pid {parent}")
    assert group_of(machine, parent) == group_of(machine, child) == "zebram-1"
    assert status(machine)["late"]["limits"] == [{"l3": 0, "limit": 8}]


def test_a_user_who_holds_every_lock_that_it_can_only_delays_a_change(machine):
    start(machine, "first")
    locks = f"$(find {ROOT} /run/zebram -maxdepth 1 -readable -printf 'flock %p ')"
    hold = f"exec \\{locks} sh -c 'echo ready; exec sleep 600'"
    holder = machine.spawn(f'{inside("0")} {NOBODY} sh -c "{hold}"')
    assert holder.read_line(60) == "ready"
    assert machine.run(f"flock -ns {ROOT} true", check=False).status == 1
    machine.run("timeout 20 zebram run --throttle --tenant second -- true")
    assert "first: sufficient" in machine.run(f"{NOBODY} zebram throttle status").stdout


def test_no_limit_counts_under_cdp(machine):
    """The emulated CPU cannot partition its cache, so only the option's schemata are shown."""
    start(machine, "early")
    machine.run(
        f"(echo 'L3CODE:0=ffff;1=ffff'; echo 'L3DATA:0=ffff;1=ffff'; cat {ROOT}/schemata) >/run/cdp"
        f" && mount --bind /run/cdp {ROOT}/schemata"
    )
    try:
        assert "mount it without cdp" in refusal(machine, "late")
        assert "mount it without cdp" in refusal(machine, "late", options="--best-effort")
        for command in "throttle status", "status", "audit":
            done = machine.run(f"zebram {command} 2>&1", check=False)
            assert "without cdp" in done.stdout and "sufficient" not in done.stdout, command
    finally:
        machine.run(f"umount {ROOT}/schemata")
    assert status(machine)["early"]["sufficient"]


def test_changes_wait_for_the_ledgers_lock(machine):
    done = machine.run(f"flock -s {LOCK} timeout 2 zebram run --throttle -- true", check=False)
    assert done.status == 124 and groups(machine) == []
    start_many = "for t in a b c d; do zebram run --throttle --tenant $t -- sleep 600 & done"
    machine.spawn(f"{inside('0,1')} sh -c '{start_many}; wait'")
    machine.run("until [ $(zebram throttle status | grep -c class) = 4 ]; do sleep 0.2; done", 30)
    assert len({tenant["group"] for tenant in status(machine).values()}) == 4


def test_limits_per_bank_stop_hammering_and_spare_other_work(machine):
    dram, options = machine.dram, DramOptions(threshold=2 * 13000)
    machine.run("zebram throttle set --threshold 13000")
    hammerer = Hammerer(machine, dram, prefix=f"{inside('0')} zebram run --throttle --")
    hammerer.locate()
    (site,) = hammerer.sites(PATTERNS["19-sided"], 1)
    spread = " ".join(str(min(rows.values())) for rows in hammerer.rows.values())

    def outcome(per_bank):
        dram.reset(replace(options, limit_per_bank=per_bank))
        hammerer.hammer(site, 26000)
        flips = len(dram.flips())
        dram.reset()
        hammerer._ask(f"hammer 100 {spread}")
        return flips, dram.counts().time_ns / dram.counts().accesses / options.access_ns

    (together, slow), (apart, fast) = outcome(False), outcome(True)
    machine.run("zebram throttle off")
    unthrottled, _ = outcome(False)
    print(f"flips {unthrottled}, {together}, {apart}; slowdown {slow:.2f}, per bank {fast:.2f}")
    assert unthrottled > 0 and together == apart == 0
    assert slow > 5 and fast < 1.1
