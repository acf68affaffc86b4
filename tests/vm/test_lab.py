# SPDX-License-Identifier: GPL-2.0-or-later
"""The harness itself: it does what tests rely on, and it notices what should fail them."""

import fcntl
import os
import random
import select
import signal
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from zebram_lab import (
    GIB,
    MIB,
    CommandFailed,
    Guest,
    KernelComplaint,
    LabError,
    Machine,
    Options,
    Silence,
    project,
)
from zebram_lab.cache import cached, lab_lock
from zebram_lab.kernel import NEWEST, stock_kernel
from zebram_lab.modules import build_modules, own_warnings

TROUBLE = Path(__file__).parent / "trouble"


def test_commands_and_files(bare, kernel):
    release = bare.run("uname -r").stdout.strip()
    assert release == stock_kernel(kernel).release
    assert kernel == NEWEST or release.startswith(f"{kernel}.")
    result = bare.run("cat; echo err >&2; exit 3", check=False, stdin="in")
    assert (result.status, result.stdout, result.stderr) == (3, "in", "err\n")
    with pytest.raises(CommandFailed, match="exited with 1"):
        bare.run("false", stdin=bytes(MIB))

    data = random.Random(1).randbytes(3 * MIB + 1)
    bare.put(data, "/tmp/a folder/it's")
    assert bare.get("/tmp/a folder/it's") == data


def test_background_commands(bare):
    job = bare.spawn("read word; echo got $word; sleep 1000")
    job.write("this\n")
    assert job.read_line() == "got this"
    assert bare.run("echo meanwhile").stdout == "meanwhile\n"
    job.kill()
    assert job.wait(check=False).status == 128 + signal.SIGKILL


def test_a_command_that_overruns_is_silence(bare):
    with pytest.raises(Silence, match="no answer within"):
        bare.run("sleep 1000", timeout=0.5)


def test_a_complaint_that_the_kernel_survives_fails(bare, bench):
    bare.check()
    bare.run("echo '<2>BUG: on purpose' >/dev/kmsg")
    with pytest.raises(KernelComplaint, match="on purpose"):
        bare.check()
    bench.clear()


@pytest.mark.one_kernel
@pytest.mark.parametrize(
    ("kind", "error", "text"),
    [
        ("warn", KernelComplaint, "WARNING: .*trouble"),
        ("oops", KernelComplaint, "NULL pointer"),
        ("hang", Silence, "no answer within"),
    ],
)
def test_trouble_in_the_kernel_fails(boot, bench, kind, error, text):
    machine = boot(modules=[TROUBLE])
    machine.run("modprobe trouble && rmmod trouble")
    with pytest.raises(error, match=text):
        machine.run(f"modprobe trouble kind={kind}", timeout=3 if kind == "hang" else 120)
    bench.clear()


@pytest.mark.one_kernel
def test_flips_reach_each_node_and_both_sides_of_the_hole(boot):
    machine = boot(memory=3 * GIB, nodes=2)
    for node, lowest, highest in ((0, 0, 2 * GIB), (1, 4 * GIB, 5 * GIB)):
        job = machine.spawn(f"echo $$; exec numactl --membind {node} fill 8")
        pid = int(job.read_line())
        assert job.read_line() == "filled"
        address = next(a for a in frames_of_fill(machine, pid) if lowest <= a < highest)
        job.write("\n")
        assert '"wrong": 0' in job.read_line()

        before = machine.read(address, 16)
        machine.flip(address, 8 * 9 + 2)
        assert machine.read(address, 16) == before[:9] + bytes([before[9] ^ 4]) + before[10:]
        job.write("\n")
        assert '"wrong": 1' in job.read_line()
        assert job.wait(check=False).status == 1
    with pytest.raises(LabError, match="no RAM there"):
        machine.flip(3 * GIB)


def frames_of_fill(machine, pid):
    """The physical addresses of the first MiB of the largest mapping of a process."""
    lines = machine.get(f"/proc/{pid}/maps").decode().splitlines()
    ranges = [[int(bound, 16) for bound in line.split()[0].split("-")] for line in lines]
    start, _ = max(ranges, key=lambda bounds: bounds[1] - bounds[0])
    machine.run(f"dd if=/proc/{pid}/pagemap of=/tmp/frames bs=8 skip={start // 4096} count=256")
    return [
        entry % 2**55 * 4096 for (entry,) in struct.iter_unpack("<Q", machine.get("/tmp/frames"))
    ]


@pytest.mark.long
def test_nested_guest_runs_under_kvm_and_apparmor_and_its_panic_fails(host):
    with pytest.raises(KernelComplaint, match=r"guest: .*\n.*sysrq"), Guest(host) as guest:
        assert "Hypervisor detected: KVM" in guest.run("dmesg").stdout
        assert host.get("/sys/module/kvm_amd/parameters/npt") == b"Y\n"
        assert host.get(f"/proc/{guest.pid}/attr/current").endswith(b"(enforce)\n")
        data = random.Random(2).randbytes(MIB)
        guest.put(data, "/data")
        assert guest.get("/data") == data
        guest.run("echo c >/proc/sysrq-trigger")


def test_a_machine_stops_at_its_time_limit(bench):
    bench.clear()
    with pytest.raises(Silence, match="time limit"), Machine(Options(time_limit=1)) as machine:
        machine.run("sleep 1000")


def test_a_machine_dies_with_its_parent(bench, tmp_path):
    bench.clear()
    script = (
        "from zebram_lab import Machine\n"
        "with Machine() as machine:\n"
        "    print(machine.process.pid, flush=True)\n"
        "    input()\n"
    )
    # We hold the lab's lock on the child's behalf, and it takes one of its own.
    env = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "TMPDIR": str(tmp_path)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        lab_lock,
        subprocess.Popen([sys.executable, "-c", script], env=env, **pipes) as parent,
        open(os.pidfd_open(int(parent.stdout.readline()))) as qemu,
    ):
        assert not select.select([qemu], [], [], 0)[0]
        parent.kill()
        assert select.select([qemu], [], [], 60)[0]


def test_the_lock_is_held_until_its_outermost_release():
    with lab_lock, open(Path(tempfile.gettempdir()) / "zebram-lab.lock") as other:
        with lab_lock:
            pass
        with pytest.raises(BlockingIOError):
            fcntl.flock(other, fcntl.LOCK_EX | fcntl.LOCK_NB)


@pytest.mark.parametrize("words", [["-enable-kvm"], ["--accel", "kvm"], ["-M", "q35,accel=kvm"]])
def test_hardware_acceleration_is_refused(words):
    with pytest.raises(LabError, match="always uses TCG"):
        Machine(Options(qemu_args=words))


def test_an_interrupted_build_is_not_cached(tmp_path, monkeypatch):
    def interrupted(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with pytest.raises(KeyboardInterrupt):
        cached("thing", 1, interrupted)
    folder = cached("thing", 1, lambda folder: (folder / "whole").touch())
    assert [path.name for path in folder.glob("[!.]*")] == ["whole"]
    assert cached("thing", 1, interrupted) == folder


def test_an_installed_lab_would_find_every_file_but_the_settings():
    stage = project.install_root()
    found = {path for pattern in project.INSTALLED for path in stage.glob(pattern)}
    missed = [name for name, path in project.installed_files().items() if path not in found]
    assert [name for name in missed if not name.startswith("/etc/zebram/")] == []


@pytest.mark.one_kernel
def test_sparse_findings_are_reported(kernel, tmp_path):
    if kernel == NEWEST:
        pytest.skip("Debian's sparse is too old to read the newest headers")

    def findings(tree):
        log = build_modules(stock_kernel(kernel), tree, sparse=True) / "log"
        return own_warnings(log.read_text())

    faulty = tmp_path / "faulty"
    faulty.mkdir()
    (faulty / "Kbuild").write_text((TROUBLE / "Kbuild").read_text())
    (faulty / "trouble.c").write_text((TROUBLE / "trouble.c").read_text() + "int undeclared;\n")
    assert not findings(TROUBLE)
    assert "Should it be static?" in findings(faulty)[0]
