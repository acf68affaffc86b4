# SPDX-License-Identifier: GPL-2.0-or-later
"""zebram-prefetch.ko on emulated registers, sampled by the tasks themselves and from outside.

The machine has two cores: CPUs 0 and 1, and CPUs 2 and 3. All else stays on CPU 0.
"""

import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from zebram_lab import Machine, Options
from zebram_lab.registers import Registers

PROBE = {"/usr/bin/probe": Path(__file__).parents[2] / "build/release/tests/vm/prefetch-probe"}
AMD = Options().cpu
INTEL = "max,vendor=GenuineIntel,family=6,erms=off,la57=off,model="
FILES = "/proc/zebram-prefetch"
OFF = 0x2F


class Rig:
    def __init__(self, machine, registers=None, msr=0xC0000108):
        self.machine, self.registers, self.msr = machine, registers, msr
        self.run = machine.run

    def probe(self, steps, wrapper=""):
        return " ".join(self.run(f"{wrapper} /usr/bin/probe {self.msr} {steps}").stdout.split())

    @contextmanager
    def background(self, steps):
        """A probe that has come to its `pause` or `spin`. Its thread's id is in `tid`."""
        job = self.machine.spawn(f"exec /usr/bin/probe {self.msr} {steps}")
        try:
            if "disable" in steps:
                assert job.read_line().strip() == "0"
            job.tid = int(job.read_line())
            yield job
        finally:
            job.kill()
            job.wait(check=False)

    def values(self):
        return [cpu.prefetch for cpu in self.registers]

    def settle(self, values):
        deadline = time.monotonic() + 30
        while self.values() != values and time.monotonic() < deadline:
            time.sleep(0.01)
        assert self.values() == values

    def while_running(self, tid, sample):
        """What `sample` returns at a time when the thread never left its CPU."""
        for _ in range(50):
            before = self._schedule(tid)
            seen = sample()
            after = self._schedule(tid)
            if after[0] > before[0] and after[1:] == before[1:]:
                return seen
        pytest.fail(f"thread {tid} never ran undisturbed")

    def _schedule(self, tid):
        """Time on a CPU, arrivals and departures."""
        words = self.run(f"cat /proc/{tid}/schedstat /proc/{tid}/status").stdout.split()
        return int(words[0]), words[2], words[-3], words[-1]

    def seen_from_outside(self, tid):
        return self.while_running(tid, lambda: {tuple(self.values()) for _ in range(500)})

    def flagged(self):
        return sorted(map(int, self.run(f"cat {FILES}/threads").stdout.split()))

    def online(self, cpu, state):
        self.run(f"echo {state} >/sys/devices/system/cpu/cpu{cpu}/online")

    def preset(self, cpu, value):
        """Write the register as an administrator would."""
        write = f"dd of=/dev/cpu/{cpu}/msr bs=8 iflag=fullblock oflag=seek_bytes seek={self.msr}"
        self.run(write, stdin=value.to_bytes(8, "little"))


@contextmanager
def new_rig(bench, kernel, msr=0xC0000108, threads=1, cores=1, **options):
    with Registers() as registers:
        options = Options(kernel=kernel, files=PROBE, time_limit=240, **options)
        machine = bench.start(Machine(registers.attach(options, cores, threads)))
        machine.run("modprobe -a msr zebram-prefetch")
        yield Rig(machine, registers, msr)


@pytest.mark.one_kernel
class TestTwoCores:
    @pytest.fixture(scope="class")
    def shared(self, bench, kernel):
        with new_rig(bench, kernel, cpus=4, cores=2, threads=2, cmdline="isolcpus=1-3") as rig:
            siblings = rig.run("cat /sys/devices/system/cpu/cpu*/topology/thread_siblings_list")
            assert siblings.stdout.split() == ["0-1", "0-1", "2-3", "2-3"]
            yield rig

    @pytest.fixture
    def rig(self, shared):
        yield shared
        shared.settle([0, 0, 0, 0])
        assert shared.flagged() == []

    @pytest.mark.parametrize(
        ("steps", "printed"),
        [
            ("query sample disable query sample enable query sample", "0 0 0 1 2f 0 0 0"),
            ("disable disable enable sample enable", "0 0 0 0 0"),
            ("nobody disable query enable query", "0 1 0 0"),
            ("disable fork sample enable sample join sample", "0 2f 0 0 2f"),
            ("fork sample disable sample join sample", "0 0 2f 0"),
            ("disable thread sample enable sample join sample", "0 2f 0 0 2f"),
            ("thread sample disable sample join sample", "0 0 2f 0"),
            ("disable exec query sample", "0 1 2f"),
            ("exec query sample", "0 0"),
            # The thread takes the leader's id.
            ("thread disable exec query sample", "0 1 2f"),
            ("disable thread enable exec query sample", "0 0 0 0"),
            ("disable cpu=1 sample cpu=3 sample cpu=2 sample", "0 2f 2f 2f"),
            ("cpu=1 sample cpu=3 sample cpu=2 sample", "0 0 0"),
        ],
    )
    def test_the_register_follows_the_flag(self, rig, steps, printed):
        assert rig.probe(f"cpu=2 {steps}") == printed

    @pytest.mark.long
    def test_tasks_that_share_a_cpu_each_see_their_own_state(self, rig):
        writes = rig.registers[2].prefetch_writes
        jobs = [
            rig.machine.spawn(f"probe {rig.msr} cpu=2 {first} watch")
            for first in ["disable", "enable"] * 2
        ]
        assert [job.wait().stdout.split() for job in jobs] == [["0", "2f"], ["0", "0"]] * 2
        assert rig.registers[2].prefetch_writes > writes + 100

    @pytest.mark.long
    def test_unflagged_work_never_writes_the_register(self, rig):
        before = list(rig.registers)
        assert rig.probe("cpu=2 fork watch") == "0"
        assert list(rig.registers) == before

    def test_a_sleeping_task_holds_nothing(self, rig):
        with rig.background("cpu=2 disable pause") as job:
            assert rig.flagged() == [job.tid]
            rig.settle([0, 0, 0, 0])

    @pytest.mark.long
    def test_migration_frees_the_core_left_behind(self, rig):
        with rig.background("cpu=2 disable spin") as job:
            assert rig.seen_from_outside(job.tid) == {(0, 0, OFF, OFF)}
            rig.run(f"taskset -pc 1 {job.tid}")
            assert rig.seen_from_outside(job.tid) == {(OFF, OFF, 0, 0)}

    def test_a_sibling_cannot_switch_them_back_on(self, rig):
        with rig.background("cpu=2 disable spin") as job:
            steps = "cpu=3 sample disable enable sample fork disable join sample cpu=1 sample"
            assert rig.while_running(job.tid, lambda: rig.probe(steps)) == "2f 0 0 2f 0 2f 0"
        with rig.background("cpu=2 spin"):
            assert rig.probe(steps) == "0 0 0 0 0 0 0"

    @pytest.mark.long
    def test_the_last_sibling_to_leave_restores(self, rig):
        with (
            rig.background("cpu=2 disable spin") as first,
            rig.background("cpu=3 disable spin") as second,
        ):
            first.kill()
            first.wait(check=False)
            assert rig.seen_from_outside(second.tid) == {(0, 0, OFF, OFF)}

    @pytest.mark.long
    def test_siblings_that_race_are_never_uncovered(self, rig):
        jobs = [rig.machine.spawn(f"probe {rig.msr} cpu={n} disable watch") for n in (2, 3)]
        assert [job.wait().stdout.split() for job in jobs] == [["0", "2f"]] * 2

    def test_root_flags_every_thread_of_a_running_process(self, rig):
        with rig.background("cpu=2 thread spin") as job:
            threads = sorted(map(int, rig.run(f"ls /proc/{job.tid}/task").stdout.split()))
            assert rig.seen_from_outside(job.tid) == {(0, 0, 0, 0)}
            rig.run(f"echo {threads[0]} >{FILES}/process")
            assert rig.seen_from_outside(job.tid) == {(0, 0, OFF, OFF)}
            assert rig.flagged() == threads and len(threads) == 2

    @pytest.mark.parametrize(
        "command",
        [
            f"echo maybe >{FILES}/flag",
            f"echo 2 >{FILES}/process",  # kthreadd
            f"echo 4000000 >{FILES}/process",
            f"echo -1 >{FILES}/process",
            f"exec 3>{FILES}/flag; exec /bin/echo 1 >&3",
            f"setpriv --reuid 65534 sh -c 'echo $$ >{FILES}/process'",
        ],
    )
    def test_bad_writes_are_refused(self, rig, command):
        assert rig.run(command, check=False).status

    def test_zebram_run_flags_a_program_and_its_children(self, rig):
        steps = "cpu=2 sample fork exec sample"
        assert rig.probe(steps, "zebram run --no-prefetch --") == "2f 2f"
        assert rig.probe(steps) == "0 0"

    @pytest.mark.long
    def test_cpus_come_and_go_beside_a_flagged_task(self, rig):
        with rig.background("cpu=3 disable spin") as job:
            # CPU 2 came first, and its slot holds the core's state.
            for state in (0, 1):
                rig.online(2, state)
                assert rig.seen_from_outside(job.tid) == {(0, 0, OFF, OFF)}
            steps = "cpu=2 disable enable sample"
            assert rig.while_running(job.tid, lambda: rig.probe(steps)) == "0 0 2f"

    @pytest.mark.long
    def test_a_flagged_task_survives_the_loss_of_its_core(self, rig):
        with rig.background("cpu=3 disable spin") as job:
            rig.online(2, 0)
            rig.online(3, 0)
            rig.run(f"taskset -pc 1 {job.tid}")
            assert rig.seen_from_outside(job.tid) == {(OFF, OFF, 0, 0)}
            rig.online(3, 1)
            rig.online(2, 1)
        assert rig.probe("cpu=3 sample disable sample cpu=2 sample") == "0 0 2f 2f"

    @pytest.mark.long
    def test_a_cpu_that_was_offline_at_load_is_covered(self, rig):
        rig.online(2, 0)
        rig.run("rmmod zebram-prefetch && modprobe zebram-prefetch")
        rig.online(2, 1)
        self.test_a_sibling_cannot_switch_them_back_on(rig)

    @pytest.mark.long
    def test_unloading_waits_for_flags_and_leaves_the_register_as_found(self, rig):
        rig.preset(2, 0x4)
        with rig.background("cpu=2 disable spin") as job:
            assert "in use" in rig.run("rmmod zebram-prefetch", check=False).stderr
            assert rig.seen_from_outside(job.tid) == {(0, 0, OFF, OFF)}
        rig.run("rmmod zebram-prefetch")
        assert rig.values() == [0, 0, 4, 4]
        assert rig.probe("cpu=2 disable sample") == "-19 4"
        rig.run("modprobe zebram-prefetch")
        assert rig.values() == [0, 0, 4, 4]
        rig.preset(2, 0)


@pytest.mark.long
@pytest.mark.parametrize(("model", "off"), [(0x55, "f"), (0x8F, "2f"), (0x5C, "5")])
def test_each_intel_model_gets_its_own_bits(bench, kernel, model, off):
    with new_rig(bench, kernel, msr=0x1A4, cpu=f"{INTEL}{model}") as rig:
        assert rig.probe("sample disable sample enable sample") == f"0 0 {off} 0 0"


@pytest.mark.parametrize(
    ("cpu", "reason"),
    [
        pytest.param(AMD, "has no prefetch control", id="amd", marks=pytest.mark.one_kernel),
        # Stock QEMU drops the write, as some hypervisors do.
        pytest.param(f"{INTEL}85", "does not obey", id="deaf", marks=pytest.mark.one_kernel),
        pytest.param(
            f"{INTEL}134", "has no prefetch control", id="unknown", marks=pytest.mark.long
        ),
    ],
)
def test_an_unsupported_cpu_is_an_error(boot, cpu, reason):
    rig = Rig(boot(cpu=cpu, files=PROBE, time_limit=120))
    assert "No such device" in rig.run("modprobe zebram-prefetch", check=False).stderr
    assert reason in rig.run("dmesg").stdout
    assert rig.probe("disable query enable") == "-19 -19 -19"
    refused = rig.run("zebram run --no-prefetch -- echo ran", check=False)
    assert (refused.status, refused.stdout) == (1, "")
    assert "modprobe zebram-prefetch" in refused.stderr
