# SPDX-License-Identifier: GPL-2.0-or-later
"""The host's policy protects VMs whose XML Nova and virt-install wrote, and leaves it as it is."""

import pytest

from clouds import HOST_PACKAGES, WRITERS, name_root_image, rewrite
from networks import copy_boot_files, migration, source_and_target
from vms import LONG_WAIT, audit, policy, refusal, start_paused, wait_until_clean
from zebram_lab import KERNELS, MIB, Guest, HostOptions
from zebram_lab.boot import System
from zebram_lab.dram import DramOptions
from zebram_lab.hammer.beyond_ram import hammer_mapped
from zebram_lab.hammer.matrix import modelled_host
from zebram_lab.hammer.owners import Owners
from zebram_lab.hammer.subject import FENCED, NONE, Subject
from zebram_lab.host import DEFAULT_MAP

# Nova's libraries warn about one another.
pytestmark = [pytest.mark.long, pytest.mark.filterwarnings("ignore::DeprecationWarning")]

FENCE = "unhardened = fence"


def without_profiles(host):
    """Compiling AppArmor's profiles is slow, and the XML must not be edited to avoid it."""
    host.run("echo 'security_default_confined = 0' >>/etc/libvirt/qemu.conf")
    host.run("systemctl restart libvirtd")


def test_they_start_are_defined_anew_and_migrate(bench):
    bench.clear()
    options = HostOptions(kernel=KERNELS[-1], packages=HOST_PACKAGES)
    system = System(kernel=options.kernel, packages=options.packages, memory=32 * MIB)
    with source_and_target(options, options) as (source, target):
        for host in source, target:
            without_profiles(host)
            host.set_up_zebram("512M")
        for writer in WRITERS:
            guest = rewrite(Guest(source, writer, system), writer)
            name_root_image(Guest(target, writer, system))  # makes an empty disk there
            copy_boot_files(source, target)
            with policy(source, "unhardened = refuse"):
                assert "unhardened = refuse" in refusal(guest)
            with policy(source, FENCE):
                for _ in "a start", "a hard reboot":
                    guest.stop()
                    start_paused(guest)
                    assert audit(guest).status == 0
            with policy(target, "unhardened = refuse"):
                refused = source.run(migration(writer), LONG_WAIT, check=False)
                assert "unhardened = refuse" in refused.stderr
            with policy(target, FENCE):
                source.run(migration(writer, "--undefinesource"), LONG_WAIT)
            guest.host = target
            assert audit(guest).status == 0
            guest.stop()
        for host in source, target:
            wait_until_clean(host)


@pytest.fixture(scope="module")
def flips(bench):
    """flips(writer, action) says whose bits that guest's kernel flips under that policy."""
    bench.clear()
    with modelled_host(
        KERNELS[-1], DramOptions(), DEFAULT_MAP, firmware="ovmf", packages=HOST_PACKAGES
    ) as (host, dram):
        without_profiles(host)
        victim = Subject(host, dram, "victim", FENCED)
        start_paused(victim)

        def hammer(writer, action):
            firmware = "ovmf" if writer == "nova-uefi" else ""
            guest = rewrite(Subject(host, dram, writer, NONE, firmware), writer)
            with policy(host, f"unhardened = {action}"), guest:
                dram.reset(DramOptions())
                hammer_mapped(guest, dram, lambda: Owners(guest, [victim]))
                found = Owners(guest, [victim]).count(dram.flips())
            print(f"\n{writer} under {action}: {found}")
            return found

        yield hammer


@pytest.mark.parametrize("writer", WRITERS)
def test_a_fenced_kernel_flips_nothing_outside(flips, writer):
    found = flips(writer, "fence")
    assert found["fence"] > 0
    assert found["host"] == found["other_vm"] == found["table"] == 0


def test_an_allowed_kernel_flips_host_bits(flips):
    assert flips("nova-plain", "allow")["host"] > 0
