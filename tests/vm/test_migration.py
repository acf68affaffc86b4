# SPDX-License-Identifier: GPL-2.0-or-later
"""Live migration of a swapping guest between two hosts with different maps."""

import json
import re

import pytest

from networks import copy_boot_files, migration, source_and_target
from vms import LONG_WAIT, audit, domains, swap_status, swapping_guest, wait_until_clean
from zebram_lab import KERNELS, HostOptions

OTHER_MAP = "sandy-1ch-1dimm-1rank,board=flat"
# A guest that swaps without a pause dirties pages faster than an emulated host sends them.
MIGRATE = migration("guest", "--timeout 20 --timeout-suspend")
POST_COPY = migration("guest", "--postcopy --postcopy-after-precopy")


@pytest.fixture
def hosts(bench):
    bench.clear()
    options = HostOptions(kernel=KERNELS[-1])
    with source_and_target(options, options) as pair:
        yield pair


def refusal(source, target, command=MIGRATE):
    done = source.run(command, LONG_WAIT, check=False)
    assert done.status and source.virsh("domstate guest").strip() == "running"
    assert target.virsh("list --name").strip() == ""
    return done.stderr


@pytest.mark.long
@pytest.mark.parametrize("confined", [False, True], ids=["unconfined", "apparmor"])
def test_only_a_fit_target_takes_the_guest(hosts, confined):
    source, target = hosts
    source.set_up_zebram()
    guest = swapping_guest(source)
    if not confined:
        guest.unconfine()
    swapping_guest(target)  # makes an empty disk there
    copy_boot_files(source, target)
    guest.harden()
    guest.start()
    guest.run("zebram-swap enable")
    reader = guest.spawn("until [ -e /run/enough ]; do echo; sleep 15; done | fill 120 >/run/found")
    guest.run("until grep -qs filled /run/found; do sleep 1; done", LONG_WAIT)

    assert re.search("not loaded|host.conf", refusal(source, target))
    target.set_up_zebram("128M", OTHER_MAP)
    assert "pool is too small" in refusal(source, target)
    target.run("zebram pool release")
    target.set_up_zebram("512M", OTHER_MAP)
    # Without this setting, QEMU would refuse for another reason.
    target.run("sysctl vm.unprivileged_userfaultfd=1")
    assert "Postcopy is not supported" in refusal(source, target, POST_COPY)
    assert b"cannot migrate with post-copy" in target.get("/var/log/libvirt/qemu/guest.log")

    (before,) = domains(source)
    reads = swap_status(guest)["reads"]
    with guest.detached():
        source.run(MIGRATE, LONG_WAIT)
        guest.host = target
        target.run("virsh domstate guest | grep -q running || virsh resume guest")
    assert swap_status(guest)["reads"] > reads
    guest.run("touch /run/enough")
    reader.wait(LONG_WAIT)
    passes = [json.loads(line) for line in guest.get("/run/found").splitlines()[1:]]
    assert len(passes) > 1 and not any(found["wrong"] or found["lost"] for found in passes)
    assert swap_status(guest)["repaired"] == 0

    (after,) = domains(target)
    assert after["regions"] != before["regions"]
    verdict = audit(guest)
    assert verdict.status == 0, verdict
    wait_until_clean(source)
    guest.check()
