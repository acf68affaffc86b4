# SPDX-License-Identifier: GPL-2.0-or-later
"""`zebram run` and the striped node, on a bare machine. Those that boot their own come first."""

import csv
from array import array
from contextlib import ExitStack

import pytest

from vm.striped import FILES, Taker, meminfo, node_pages
from zebram_lab import MIB, CommandFailed
from zebram_lab.guard import PAGE
from zebram_lab.host import DEFAULT_MAP

pytestmark = pytest.mark.one_kernel

ORDINARY, ISOLATED = "exec run-pages", "exec zebram run -- run-pages"
NOBODY = "setpriv --reuid 65534 --regid 65534 --clear-groups"
STRIPE = "modprobe zebram-node && zebram node stripe"
# What a process that takes all it can leaves free, in order to stay alive.
SPARE = 8 * MIB // PAGE
KPF_BUDDY = 1 << 10


def two_nodes(boot, **options):
    return boot(memory=384 * MIB, cmdline="numa=fake=2", files=FILES, time_limit=300, **options)


def refusal(machine, command):
    done = machine.run(command, check=False)
    assert (done.status, done.stdout) == (1, "")
    return done.stderr


def audit(machine, pid, options=""):
    return machine.json(f"zebram audit --pid {pid} --json {options}", check=False)


def free_pages(machine):
    """The addresses of all free frames. Each refresh empties more of a CPU's own lists."""
    machine.run("for i in $(seq 200); do echo 1 >/proc/sys/vm/stat_refresh; done")
    flags = array("Q", machine.get("/proc/kpageflags"))
    return {frame * PAGE for frame, bits in enumerate(flags) if bits & KPF_BUDDY}


@pytest.mark.long
def test_with_one_node_nothing_runs_and_the_boot_option_is_printed(boot):
    machine = boot(files=FILES)
    for command in ("zebram run -- echo ran", STRIPE):
        assert "boot with numa=fake=2 " in refusal(machine, command)


@pytest.mark.long
def test_a_node_that_is_refused_is_left_as_it_was(boot):
    """With two CPUs, each of which keeps free pages to itself."""
    machine = two_nodes(boot, cpus=2)
    assert "enable --now zebram-node" in refusal(machine, "zebram run -- echo ran")
    assert "modprobe zebram-node" in refusal(machine, "zebram node stripe")
    machine.run("modprobe zebram-node")
    before = meminfo(machine, 1)
    machine.run("node-abi")
    assert "lowest memory" in refusal(machine, "zebram node stripe --node 0")
    assert "no such node" in refusal(machine, "zebram node stripe --node 2")
    assert "fewer rows" in refusal(machine, "zebram node stripe --guard-rows 64")
    after = meminfo(machine, 1)
    assert after["MemTotal"] == before["MemTotal"] and after["MemFree"] > 0.9 * before["MemFree"]

    machine.run("modprobe zebram && zebram pool reserve")
    assert "part of the pool" in refusal(machine, "zebram node stripe")
    machine.run(f"zebram pool release && rmmod zebram-node && {STRIPE} --guard-rows 2")
    safe = node_pages(machine, "safe")
    with Taker(machine, ISOLATED) as taker:
        assert set(taker.take(len(safe) * 2 // 3).pages()) <= safe


def test_processes_older_than_the_stripes_free_nothing_into_them(boot):
    """The control is a spare huge page, which the module cannot keep."""
    machine = two_nodes(boot)
    spares = "/sys/devices/system/node/node1/hugepages/hugepages-2048kB/nr_hugepages"
    machine.run(f"echo 1 >{spares}")
    with ExitStack() as elders:
        for _ in range(8):
            elders.enter_context(Taker(machine, "exec numactl --membind 1 run-pages")).take(10)
        machine.run(f"modprobe zebram-node && node-abi && {STRIPE}")
    unguarded = node_pages(machine, "pinned") | node_pages(machine, "loose")
    assert not free_pages(machine) & unguarded
    machine.run(f"echo 0 >{spares}")
    assert free_pages(machine) & unguarded


@pytest.fixture(scope="module")
def machine(boot):
    machine = two_nodes(boot)
    machine.run(f"modprobe zebram-node && node-abi && {STRIPE} && zebram node load /bin/sh")
    return machine


@pytest.fixture(scope="module")
def safe(machine):
    return node_pages(machine, "safe")


def test_a_striped_node_stays_so(machine):
    first = machine.json("zebram node --json")
    assert machine.json("zebram node stripe --json") == first
    assert "reboot" in refusal(machine, "zebram node stripe --guard-rows 2")
    assert "in use" in refusal(machine, "rmmod zebram-node")
    print(first["bytes"])


def test_only_safe_frames_are_free(machine, safe):
    others = set().union(*(node_pages(machine, state) for state in ("held", "pinned", "loose")))
    free = free_pages(machine)
    assert free & safe and not free & others


def rows_of(zebram, pages):
    table = zebram("map", "decode", "--map", DEFAULT_MAP, stdin="\n".join(map(str, pages))).stdout
    return {int(line["row"]) for line in csv.DictReader(table.splitlines())}


@pytest.mark.parametrize(
    ("greedy", "modest"),
    [(ORDINARY, ORDINARY), (ORDINARY, ISOLATED), (ISOLATED, ORDINARY), (ISOLATED, ISOLATED)],
    ids=["control", "modest", "greedy", "both"],
)
def test_one_takes_all_it_can_and_another_1000_single_pages(machine, zebram, greedy, modest):
    """RIP-RH's test. The two take turns, and rows count as neighbours whatever their banks."""

    def room():
        if greedy == ISOLATED:
            return meminfo(machine, 1)["MemFree"] - SPARE
        return meminfo(machine)["MemAvailable"] - SPARE

    with Taker(machine, greedy) as one, Taker(machine, modest) as other:
        for turns in range(10, 0, -1):
            other.take(1, times=100)
            one.take(max(1, room() // turns))
        many, few = one.pages(), other.pages()
    assert len(few) == 1000 and len(many) > 40 * MIB // PAGE and all(many + few)
    rows = rows_of(zebram, many)
    touching = {row for row in rows_of(zebram, few) if {row - 1, row + 1} & rows}
    print(f"{len(many)} pages in {len(rows)} rows; {len(touching)} of the other's rows touch them")
    assert bool(touching) == (ISOLATED not in (greedy, modest))


@pytest.mark.parametrize(
    "command",
    [
        "{run} sh -c '(sh -c \"run-pages; :\"; :); :'",
        # It sees frame numbers only if it has really become root.
        f"cp /usr/bin/run-pages /tmp/setuid; chmod 4755 /tmp/setuid; {NOBODY} {{run}} /tmp/setuid",
    ],
    ids=["descendant", "setuid"],
)
def test_descendants_and_setuid_programs_are_covered(machine, safe, command):
    with Taker(machine, command.format(run="zebram run --")) as taker:
        assert set(taker.take(100).pages()) <= safe
        assert audit(machine, taker.pid)["isolated"]
    with Taker(machine, command.format(run="")) as control:
        pages = set(control.take(100).pages())
        assert all(pages) and not pages <= safe
        assert not audit(machine, control.pid)["bound"]


def test_a_static_program_is_covered_with_its_code(machine):
    def nodes(run):
        """Where the kernel says that its pages are, and the audit's verdict."""
        with Taker(machine, f"exec {run} busybox sh -c 'echo $$; read line'") as shell:
            maps = machine.get(f"/proc/{shell.pid}/numa_maps").decode()
            assert "[stack]" in machine.get(f"/proc/{shell.pid}/maps").decode()
            assert ".so" not in maps
            isolated = audit(machine, shell.pid, "--strict")["isolated"]
        return {node for node in (0, 1) if f" N{node}=" in maps}, isolated

    found, isolated = nodes("")
    assert 0 in found and not isolated
    assert nodes("zebram run --") == ({1}, True)


def test_the_audit_names_file_pages_until_they_are_loaded(machine):
    """`run` knows only of the shell, and the copy is cached on the other node."""
    machine.run("numactl --membind 0 cp /usr/bin/run-pages /tmp/cached")
    with Taker(machine, "exec zebram run -- sh -c /tmp/cached") as taker:
        found = audit(machine, taker.pid)
        assert found["isolated"]
        assert {m["name"] for m in found["uncovered"] if m["kind"] != "kernel"} == {"/tmp/cached"}
        assert "node load" in audit(machine, taker.pid, "--strict")["problem"]

        assert "have root run" in refusal(machine, f"{NOBODY} zebram node load /tmp/cached")
        machine.run("zebram node load /tmp/cached")
        assert audit(machine, taker.pid, "--strict")["isolated"]


def test_the_audit_sees_a_process_that_has_left(machine):
    with Taker(machine, "exec zebram run -- numactl --localalloc run-pages") as taker:
        assert "not all of its threads" in audit(machine, taker.pid)["problem"]
    with Taker(machine, ISOLATED) as taker:
        assert audit(machine, taker.take(100).pid)["isolated"]
        machine.run(f"migratepages {taker.pid} 1 0")
        assert "private pages" in audit(machine, taker.pid)["problem"]
        machine.run(
            "mount -t cgroup2 none /sys/fs/cgroup && cd /sys/fs/cgroup && mkdir away &&"
            " echo +cpuset >cgroup.subtree_control && echo 0 >away/cpuset.mems &&"
            f" echo {taker.pid} >away/cgroup.procs"
        )
        assert not audit(machine, taker.pid)["bound"]


@pytest.mark.long
def test_a_full_node_is_out_of_memory(machine, safe):
    with Taker(machine) as control:
        control.take(len(safe))
    with Taker(machine, ISOLATED) as taker:
        assert set(taker.take(meminfo(machine, 1)["MemFree"] - SPARE).pages()) <= safe
        assert meminfo(machine, 0)["MemFree"] > SPARE
        with pytest.raises(CommandFailed, match="exited with 137"):
            taker.take(len(safe) - len(taker.pages()))
    assert "CONSTRAINT_MEMORY_POLICY" in machine.run("dmesg").stdout
