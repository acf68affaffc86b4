# SPDX-License-Identifier: GPL-2.0-or-later
"""Four VMs start, stop and are killed at random, while a guest swaps to guard rows that flip."""

import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from vms import LONG_WAIT, Data, audit, lightened, swap_status, swapping_guest, wait_until_clean
from zebram_lab import KERNELS, MIB, Guest, Host, HostOptions
from zebram_lab.guard import PAGE, written_pages
from zebram_lab.qemu import patched_qemu

pytestmark = pytest.mark.soak

STARTS = 200
SWAP_SECONDS = 20 * 60
FLIP_INTERVAL = 0.5
FLIPS_PER_BATCH = 100
OPTIONS = ("", "--policy fenced", "--guard-rows 2", "--swap none")

# The system calls with which the hook changes the host.
HOOK_CALLS = {
    "start": ("mkdir", "ioctl", "symlink", "mount", "write"),
    "release": ("unlink", "rmdir", "umount2", "ioctl"),
}
# Stands in for zebram, and kills the hook's next OPERATION where /run/kill-VM-OPERATION says.
SABOTEUR = """#!/bin/sh
[ -e "/run/kill-$3-$4" ] || exec /usr/sbin/zebram.real "$@"
read -r call when <"/run/kill-$3-$4"
rm "/run/kill-$3-$4"
strace -o /dev/null -e "trace=$call" -e "inject=$call:signal=KILL:when=$when" \\
    /usr/sbin/zebram.real "$@"
status=$?
echo $status >"/run/killed-$3"
exit $status
"""


class Churn:
    """One VM. Each of the ways starts it and ends it, and returns what happened."""

    def __init__(self, host, number, options):
        self.host, self.name, self.chance = host, f"vm{number}", random.Random(number)
        self.pid_file = f"/run/libvirt/qemu/{self.name}.pid"
        self.start = f"start --paused {self.name}"
        vm = lightened(Guest(host, self.name), self.chance.choice((16, 24, 32)))
        vm.harden(options)
        vm.define()

    def repeat(self, times, stop):
        ways = (self.destroy, self.kill_qemu, self.kill_starting_qemu, self.kill_hook)
        outcomes = Counter()
        while outcomes.total() < times and not stop.is_set():
            way = self.chance.choice(ways)
            outcomes[f"{way.__name__}: {way()}"] += 1
            if outcomes.total() % 10 == 0:
                print(f"{self.name}: {outcomes.total()} starts", flush=True)
        return outcomes

    def run(self, command, check=True):
        return self.host.run(command, LONG_WAIT, check)

    def destroy(self):
        self.run(f"virsh {self.start} && virsh destroy {self.name}")
        return "ran"

    def kill_qemu(self):
        self.run(f"virsh {self.start} && kill -KILL $(cat {self.pid_file})")
        self.wait_until_off()
        return "ran"

    def kill_starting_qemu(self):
        delay = f"sleep {self.chance.uniform(0, 0.8):.2f}"
        launch = f"until [ -s {self.pid_file} ]; do sleep 0.3; done"
        killer = self.host.spawn(f"{launch}; {delay}; kill -KILL $(cat {self.pid_file})")
        done = self.run(f"virsh {self.start}", check=False)
        killer.wait()
        self.wait_until_off()
        return "failed" if done.status else "ran"

    def kill_hook(self):
        operation, calls = self.chance.choice(list(HOOK_CALLS.items()))
        call, when = self.chance.choice(calls), self.chance.randint(1, 2)
        self.run(f"echo {call} {when} >/run/kill-{self.name}-{operation}")
        done = self.run(f"virsh {self.start} && virsh destroy {self.name}", check=False)
        status = self.run(f"cat /run/killed-{self.name} && rm /run/killed-{self.name}").stdout
        outcome = f"{operation} {'killed' if status.strip() == '137' else 'survived'}"
        assert bool(done.status) == (outcome == "start killed"), done.stderr
        return outcome

    def wait_until_off(self):
        # The file is cheap to watch, but goes before libvirt has called "release".
        self.run(
            f"while [ -e {self.pid_file} ]; do sleep 0.3; done;"
            f"until virsh domstate {self.name} | grep -q 'shut off'; do sleep 0.3; done"
        )


def swap(data, stop):
    """Has the guest read everything, over and over. Returns the passes and their time."""
    started, passes = time.monotonic(), 0
    while time.monotonic() - started < SWAP_SECONDS and not stop.is_set():
        data.check()
        passes += 1
        print(f"swap: {passes} passes", flush=True)
    return passes, round(time.monotonic() - started)


def flip(guest, stop):
    """Flips bits where the guest has written, until told to stop. Returns how many."""
    chance, flips = random.Random(0), 0
    while not stop.is_set():
        for page in chance.sample(list(written_pages(guest)), FLIPS_PER_BATCH):
            guest.host.flip(page + chance.randrange(PAGE), chance.randrange(8))
            flips += 1
            stop.wait(FLIP_INTERVAL)
    return flips


def soak(guest, churns):
    """All at once, until both the starts and the time are used up, or one of them fails."""
    stop, swapped, data = threading.Event(), threading.Event(), Data(guest)
    with ThreadPoolExecutor(2 + len(churns)) as threads:
        try:
            swapper = threads.submit(swap, data, stop)
            swapper.add_done_callback(lambda _: swapped.set())
            flipper = threads.submit(flip, guest, swapped)
            starters = [threads.submit(vm.repeat, STARTS // len(churns), stop) for vm in churns]
            for job in swapper, flipper, *starters:
                job.add_done_callback(lambda job: job.exception() and stop.set())
            outcomes = sum((starter.result() for starter in starters), Counter())
            print(dict(outcomes), flush=True)
            passes, seconds = swapper.result()
            flips = flipper.result()
        finally:
            stop.set()
    data.check()
    print(f"{passes} passes in {seconds} s, under {flips} flips")
    return outcomes, seconds, flips


def test_soak(bench):
    bench.clear()
    # One CPU: with a thread for each of two, the host's kernel died in its exception entry code.
    # The stock emulator can deliver a nested guest's interrupt twice, which a long run would meet.
    options = HostOptions(
        kernel=KERNELS[-1], qemu=patched_qemu(), memory=2560 * MIB, time_limit=7200
    )
    with Host(options) as host:
        host.set_up_zebram("1536M")
        empty = host.json("zebram pool --json")
        guest = swapping_guest(host).unconfine()
        guest.harden()
        churns = [Churn(host, *each) for each in enumerate(OPTIONS)]
        replace = "mv /usr/sbin/zebram /usr/sbin/zebram.real && install /dev/stdin /usr/sbin/zebram"
        host.run(replace, stdin=SABOTEUR)
        host.run("systemctl start zebram-flips")
        with guest:
            outcomes, seconds, flips = soak(guest, churns)
            status = swap_status(guest)
            print(status)
            assert outcomes.total() == STARTS and seconds >= SWAP_SECONDS
            # Many flips hit freed space, or a record that is dropped unread.
            assert status["repaired"] > flips // 10 and status["lost"] == 0
            assert audit(guest).status == 0
        # The guest's own release has also done the work of any that was killed.
        wait_until_clean(host)
        assert outcomes["kill_hook: start killed"] and outcomes["kill_hook: release killed"]
        assert outcomes["kill_starting_qemu: failed"]
        assert host.json("zebram pool --json") == empty
        # The guest's swap is no tripwire, and nothing has hammered.
        report = host.json("zebram flips --scan --json")
        assert report["flips"] == [] and report["last_pass"]
        host.run("systemctl stop zebram-flips && zebram pool release && rmmod zebram")
