# SPDX-License-Identifier: GPL-2.0-or-later
"""zebram harden --no-prefetch under libvirt and AppArmor, on a host with emulated registers."""

import time

import pytest

from zebram_lab import Guest, Host, HostOptions
from zebram_lab.registers import Registers

FILES = "/proc/zebram-prefetch"

pytestmark = pytest.mark.one_kernel


@pytest.fixture(scope="module")
def registers(kernel):
    with Registers() as registers:
        yield registers


@pytest.fixture(scope="module")
def machine(bench, kernel, registers):
    return bench.start(Host(registers.attach(HostOptions(kernel=kernel, time_limit=600))))


@pytest.fixture
def guest(machine):
    machine.run("modprobe zebram-prefetch")
    guest = Guest(machine)
    yield guest
    guest.stop()


def start_paused(guest, options, confined=False):
    if not confined:
        guest.unconfine()
    guest.harden(f"--policy none {options}")
    guest.define()
    return guest.host.run("virsh start --paused guest", timeout=300, check=False)


def flagged(machine):
    return set(machine.run(f"cat {FILES}/threads").stdout.split())


def share_off_while_it_boots(machine, registers):
    machine.virsh("resume guest")
    samples = []
    for _ in range(300):
        samples.append(registers[0].prefetch == 0x2F)
        time.sleep(0.01)
    return sum(samples) / len(samples)


def test_every_thread_is_flagged_before_the_guest_runs(machine, guest, registers):
    started = start_paused(guest, "--no-prefetch", confined=True)
    assert not started.status, started.stderr
    names = machine.run(f"cd /proc/{guest.pid}/task && grep -H . */comm", check=False).stdout
    assert "CPU 0/KVM" in names
    # Idle workers come and go, so only those that were there before and after count.
    found = flagged(machine)
    still = set(machine.run(f"ls /proc/{guest.pid}/task").stdout.split())
    assert {line.split("/")[0] for line in names.splitlines()} & still <= found
    # The vCPU shares the host's one CPU with libvirt.
    assert share_off_while_it_boots(machine, registers) > 0.3
    machine.virsh("destroy guest")
    assert not flagged(machine)
    assert registers[0].prefetch == 0


def test_another_vm_keeps_its_prefetchers(machine, guest, registers):
    assert not start_paused(guest, "").status
    assert not flagged(machine)
    assert share_off_while_it_boots(machine, registers) == 0


@pytest.mark.long
def test_without_the_module_the_vm_does_not_start(machine, guest):
    machine.run("rmmod zebram-prefetch")
    assert "modprobe zebram-prefetch" in start_paused(guest, "--no-prefetch").stderr
    assert machine.virsh("domstate guest").strip() == "shut off"


def test_if_flagging_fails_qemu_exits(machine, guest):
    machine.run(f"mount --bind /dev/full {FILES}/process")
    try:
        assert "/pass" in start_paused(guest, "--no-prefetch").stderr
    finally:
        machine.run(f"umount {FILES}/process")
    assert machine.virsh("domstate guest").strip() == "shut off"
