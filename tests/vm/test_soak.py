# SPDX-License-Identifier: GPL-2.0-or-later
"""VMs start, stop and are killed at random, beside a guest that swaps while its guard rows flip."""

import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from vms import (
    Data,
    audit,
    lightened,
    swap_status,
    swapping_guest,
    wait_until_clean,
)
from zebram_lab import KERNELS, Guest, Host, HostOptions
from zebram_lab.guard import PAGE, written_pages

pytestmark = pytest.mark.soak

STARTS = 200
SWAP_SECONDS = 20 * 60
FLIPS_PER_PASS = 200
OPTIONS = ("", "--policy fenced", "--guard-rows 2", "--swap none")

# The system calls with which the hook changes the host.
HOOK_CALLS = {
    "start": ("mkdir", "ioctl", "symlink", "mount", "write"),
    "release": ("unlink", "rmdir", "umount2", "ioctl"),
}
# Stands in for zebram, and kills the hook's next OPERATION where /run/kill-OPERATION says.
SABOTEUR = """#!/bin/sh
[ -e "/run/kill-$4" ] || exec /usr/sbin/zebram.real "$@"
read -r call when <"/run/kill-$4"
rm "/run/kill-$4"
strace -o /dev/null -e "trace=$call" -e "inject=$call:signal=KILL:when=$when" \\
    /usr/sbin/zebram.real "$@"
status=$?
echo $status >/run/killed
exit $status
"""


class Churn:
    """Each method starts a VM and ends it, in its own way. It returns what happened."""

    def __init__(self, host, chance):
        self.host, self.chance = host, chance
        host.run(
            "mv /usr/sbin/zebram /usr/sbin/zebram.real && install /dev/stdin /usr/sbin/zebram",
            stdin=SABOTEUR,
        )
        self.names = [f"vm{number}" for number in range(len(OPTIONS))]
        for name, options in zip(self.names, OPTIONS, strict=True):
            vm = lightened(Guest(host, name), chance.choice((16, 24, 32)))
            vm.harden(options)
            vm.define()

    def once(self):
        ways = (self.destroy, self.kill_qemu, self.kill_starting_qemu, self.kill_hook)
        way, name = self.chance.choice(ways), self.chance.choice(self.names)
        outcome = way(name)
        self.host.run(f"until virsh domstate {name} | grep -q 'shut off'; do sleep 0.2; done")
        return f"{way.__name__}: {outcome}"

    def destroy(self, name):
        self.host.virsh(f"'start --paused {name}; destroy {name}'")
        return "ran"

    def kill_qemu(self, name):
        self.host.run(f"virsh start --paused {name} && kill -KILL $(cat {pid_file(name)})")
        return "ran"

    def kill_starting_qemu(self, name):
        delay = f"sleep {self.chance.uniform(0, 0.8):.2f}"
        launch = f"until [ -s {pid_file(name)} ]; do sleep 0.05; done"
        killer = self.host.spawn(f"{launch}; {delay}; kill -KILL $(cat {pid_file(name)})")
        done = self.host.run(f"virsh start --paused {name}", check=False)
        killer.wait()
        return "failed" if done.status else "ran"

    def kill_hook(self, name):
        operation, calls = self.chance.choice(list(HOOK_CALLS.items()))
        call, when = self.chance.choice(calls), self.chance.randint(1, 2)
        self.host.put(f"{call} {when}\n", f"/run/kill-{operation}")
        self.host.run(f"virsh start --paused {name} && virsh destroy {name}", check=False)
        status = self.host.run("cat /run/killed && rm /run/killed").stdout.strip()
        return f"{operation} {'killed' if status == '137' else 'survived'}"


def pid_file(name):
    return f"/run/libvirt/qemu/{name}.pid"


def swap_under_flips(guest, data, chance, enough):
    """Flips bits where the guest has written, and has it read everything, over and over."""
    started, passes = time.monotonic(), 0
    while not enough.is_set():
        for page in chance.sample(list(written_pages(guest)), FLIPS_PER_PASS):
            guest.host.flip(page + chance.randrange(PAGE), chance.randrange(8))
        data.check()
        passes += 1
    return passes, round(time.monotonic() - started)


def test_soak(bench):
    bench.clear()
    options = HostOptions(kernel=KERNELS[-1], cpus=2, parallel=True, time_limit=7200)
    with Host(options) as host:
        host.set_up_zebram()
        empty = host.json("zebram pool --json")
        guest = swapping_guest(host).unconfine()
        guest.harden()
        churn = Churn(host, random.Random(1))
        with guest, ThreadPoolExecutor() as threads:
            enough = threading.Event()
            swapper = threads.submit(swap_under_flips, guest, Data(guest), random.Random(2), enough)
            outcomes, end = Counter(), time.monotonic() + SWAP_SECONDS
            try:
                for number in range(1, STARTS + 1):
                    outcomes[churn.once()] += 1
                    assert not swapper.done(), swapper.result()
                    if number % 20 == 0:
                        print(f"{number} starts: {dict(outcomes)}", flush=True)
                wait([swapper], max(0, end - time.monotonic()))
            finally:
                enough.set()
            passes, seconds = swapper.result()
            status = swap_status(guest)
            print(f"{passes} passes in {seconds} s: {status}")
            assert status["repaired"] > passes and status["lost"] == 0
            assert audit(guest).status == 0
        wait_until_clean(host)
        assert outcomes["kill_hook: start killed"] and outcomes["kill_hook: release killed"]
        assert outcomes["kill_starting_qemu: failed"]
        assert host.json("zebram pool --json") == empty
        host.run("zebram pool release && rmmod zebram")
