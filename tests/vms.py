# SPDX-License-Identifier: GPL-2.0-or-later
"""What the tests of libvirt's VMs in the lab have in common."""

import json
import re
import time
from contextlib import contextmanager
from shlex import quote

from zebram_lab import Guest
from zebram_lab.boot import System
from zebram_lab.tools import MIB

LONG_WAIT = 900


def wait_until(condition):
    """Returns the first true result."""
    deadline = time.monotonic() + 180
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.2)
    return result


def domains(host):
    return host.json("zebram domain list --json --extents")["domains"]


def traces(host):
    """Everything that the hook can leave on a host."""
    return host.run(
        "grep zebramfs /proc/mounts; find /run/zebram/vm /var/lib/libvirt/qemu/ram -mindepth 1;"
        "ls -d /dev/shm/zebram-*",
        check=False,
    ).stdout


def wait_until_clean(host):
    """libvirt calls "release" some time after QEMU's end, and frames return after that."""
    host.run(
        'while [ -n "$(ls /run/zebram/vm 2>/dev/null)" ] ||'
        " zebram domain list --json | jq -e '.domains[0]' >/dev/null; do sleep 0.2; done"
    )
    assert traces(host) == ""


def start_paused(guest, check=True):
    guest.define()
    return guest.host.run(f"virsh start --paused --domain {quote(guest.name)}", 300, check)


def refusal(guest):
    done = start_paused(guest, check=False)
    assert done.status
    return done.stderr


def audit(guest):
    return guest.host.run(f"zebram audit -- {quote(guest.name)}", 300, check=False)


def lightened(guest, mib=32):
    """For a VM that will not boot."""
    guest.xml = re.sub("<memory .*</memory>", f"<memory unit='M'>{mib}</memory>", guest.xml)
    return guest.unconfine()


def swapping_guest(host, name="guest"):
    """Not yet hardened or started, and as small as a guest that holds `Data` can be."""
    return Guest(host, name, System(kernel=host.options.kernel, memory=160 * MIB))


def swap_status(guest):
    return guest.json("zebram-swap status --json")


class Data:
    """More checksummed pages than the RAM of a `swapping_guest` holds."""

    def __init__(self, guest):
        guest.run("zebram-swap enable")
        self.job = guest.spawn("exec fill 120")
        assert self.job.read_line(LONG_WAIT) == "filled"
        assert swap_status(guest)["guard_pages"] > 5000

    def check(self):
        self.job.write("\n")
        found = json.loads(self.job.read_line(LONG_WAIT))
        assert found == {"pages": 120 * 256, "wrong": 0, "lost": 0}


@contextmanager
def policy(host, lines):
    """Meanwhile host.conf has these lines too."""
    conf = "/etc/zebram/host.conf"
    host.run(f"cp {conf} /run/host.conf && cat >>{conf}", stdin=f"{lines}\n")
    try:
        yield
    finally:
        host.run(f"mv /run/host.conf {conf}")
