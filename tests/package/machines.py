# SPDX-License-Identifier: GPL-2.0-or-later
"""What the tests look at in a lab machine that has the packages."""

import json

from package.guide import TIMEOUT
from zebram_lab import MIB


def processes(host):
    """Every QEMU and swap server."""
    return host.run("ps -o pid,comm -C qemu-system-x86,zebram-swapd --no-headers").stdout


def checks(host):
    report = host.json("zebram check --json", TIMEOUT, check=False)
    return {found["name"]: found for found in report["checks"]}


def faults(host):
    return {name for name, found in checks(host).items() if found["state"] == "failed"}


class Swapped:
    """A process in a guest, whose checksummed pages lie in guard memory."""

    SIZE = 16

    def __init__(self, guest):
        self.guest = guest
        guest.run("mountpoint -q /sys/fs/cgroup || mount -t cgroup2 none /sys/fs/cgroup")
        guest.run("cd /sys/fs/cgroup && echo +memory >cgroup.subtree_control && mkdir fill")
        self.job = guest.spawn(f"echo $$ >/sys/fs/cgroup/fill/cgroup.procs; exec fill {self.SIZE}")
        assert self.job.read_line(TIMEOUT) == "filled"
        self.swap_out()

    def is_out(self):
        return self.guest.json("zebram-swap status --json")["stored_bytes"] >= self.SIZE * MIB * 0.7

    def swap_out(self):
        self.guest.run(f"echo {self.SIZE}M >/sys/fs/cgroup/fill/memory.reclaim", check=False)
        assert self.is_out()

    def verify(self):
        self.job.write("\n")
        found = json.loads(self.job.read_line(TIMEOUT))
        assert found == {"pages": self.SIZE * 256, "wrong": 0, "lost": 0}
