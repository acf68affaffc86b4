# SPDX-License-Identifier: GPL-2.0-or-later
"""Hardened guests that differ from the lab's usual one: in kernel, firmware or name."""

import json
import re
from contextlib import ExitStack

import pytest

from vms import LONG_WAIT, lightened, start_paused, swap_status, wait_until_clean
from zebram_lab import GIB, KERNELS, MIB, Guest, Host, HostOptions, LabError, System
from zebram_lab.guard import written_pages
from zebram_lab.guest import guest_kernel
from zebram_lab.kernel import stock_kernel
from zebram_lab.qemu import patched_qemu

pytestmark = pytest.mark.long

CLOUD_KERNELS = [f"{series}-cloud" for series in KERNELS]
PACKAGES = ["ovmf"]
PATCHED = "/usr/bin/qemu-zebram"
EXCESS_MIB = 40


@pytest.fixture(scope="module")
def server(bench):
    """One host serves for all, as it is the guests that differ."""
    options = HostOptions(
        kernel=KERNELS[-1],
        packages=PACKAGES,
        qemu=patched_qemu(),  # the stock one aborts when OVMF runs nested
        qemu_args=[word for series in CLOUD_KERNELS for word in guest_kernel(series)],
        time_limit=1200,
    )
    server = bench.start(Host(options))
    server.set_up_zebram()
    yield server
    bench.clear()


@pytest.fixture
def guest_of(server):
    def make(name, kernel=KERNELS[-1], mib=160, **options):
        system = System(kernel=kernel, packages=PACKAGES, memory=mib * MIB)
        return guests.push(Guest(server, name, system, **options))

    with ExitStack() as guests:
        yield make
    wait_until_clean(server)


def audit(guest, options=""):
    command = f"zebram audit --json {options} {guest.name}"
    return guest.host.json(command, 300, check=False)["domains"][0]


def uncovered(found):
    return {block["name"] for block in found["uncovered_blocks"]}


def check_guard_bar(guest):
    """Below 4 GiB, AMD's nested paging would map it uncached."""
    (start,) = re.findall(r"Region 2: Memory at (\w+)", guest.run("lspci -vvd 1af4:1110").stdout)
    assert int(start, 16) >= 4 * GIB
    assert "uncached" not in guest.run("dmesg").stdout


def check_swaps(guest):
    assert next(written_pages(guest), None) is None
    guest.run("zebram-swap enable")
    check_guard_bar(guest)
    available = guest.run("awk '/^MemAvailable/ {print $2}' /proc/meminfo").stdout
    mib = int(available) // 1024 + EXCESS_MIB
    found = json.loads(guest.run(f"fill {mib}", LONG_WAIT, stdin="last\n").stdout.splitlines()[-1])
    assert found == {"pages": mib * 256, "wrong": 0, "lost": 0}
    status = swap_status(guest)
    assert status["reads"] - status["cache_hits"] > 5000 and status["lost"] == 0
    assert sum(1 for _ in written_pages(guest)) > 2000


@pytest.mark.parametrize("series", CLOUD_KERNELS)
def test_a_guest_on_the_cloud_kernel_swaps(guest_of, series):
    guest = guest_of("cloud", series).unconfine()
    guest.harden()
    guest.start()
    release = guest.run("uname -r").stdout.strip()
    assert release == stock_kernel(series).release and "-cloud-" in release
    check_swaps(guest)


def test_a_uefi_guest_passes_the_audit_and_swaps(guest_of):
    guest = guest_of("uefi", mib=256, uefi=True)
    guest.harden()
    guest.start()
    assert "efi: EFI v" in guest.run("dmesg").stdout
    assert guest.host.get(f"/proc/{guest.pid}/attr/current").endswith(b"(enforce)\n")
    # The control: as OVMF leaves the MTRRs, the BAR is uncached.
    enable = "mount --bind /dev/null /proc/mtrr && zebram-swap enable --no-swapon"
    guest.run(f"unshare --mount sh -c '{enable}' && zebram-swap disable")
    assert "uncached" in guest.run("dmesg --read-clear").stdout
    check_swaps(guest)
    found = audit(guest)
    assert found["isolated"], found
    assert not uncovered(found) and found["aux_pages"] * 4096 > 4 * MIB


def test_the_process_of_a_vm_whose_name_libvirt_escapes_is_found(guest_of):
    guest = lightened(guest_of("""'"&<>"""))
    guest.harden()
    start_paused(guest)
    assert f"guest={guest.name},".encode() in guest.host.get(f"/proc/{guest.pid}/cmdline")


def test_a_kernel_that_the_host_lacks_is_refused(guest_of):
    with pytest.raises(LabError, match=r"has no Linux 6\.12-rt; give it qemu_args"):
        guest_of("absent", "6.12-rt")


def test_a_strict_uefi_vm_has_its_flash_in_safe_rows(guest_of):
    guest = lightened(guest_of("strict", uefi=True))
    guest.host.put(patched_qemu(), PATCHED)
    guest.xml = guest.xml.replace("</devices>", f"<emulator>{PATCHED}</emulator></devices>")
    guest.harden("--strict")
    start_paused(guest)
    assert "system.flash1" in guest.host.virsh("qemu-monitor-command strict --hmp info ramblock")
    found = audit(guest, "--strict")
    assert found["isolated"] and not uncovered(found), found
