# SPDX-License-Identifier: GPL-2.0-or-later
"""Snapshots and saved images from before hardening do not take the hardening away."""

import re
from shlex import quote

import pytest

from vms import domains, lightened, wait_until_clean

pytestmark = pytest.mark.one_kernel

NAME = "it's $(old)"
DOMAIN = f"--domain {quote(NAME)}"
NOBODY = "setpriv --reuid 65534 --regid 65534 --clear-groups"
IMAGE = "/var/lib/libvirt/images/old.save"
OLD_STATE = "its definition is hardened, but"
REVERTED = "it was hardened and no longer is"


class Vm:
    """Defined, and not hardened at first."""

    def __init__(self, host):
        self.host = host

    def virsh(self, command):
        self.host.run(f"virsh -q {command} {DOMAIN}", 300)

    def redefine(self, options="--policy fenced", user=""):
        self.host.run(
            f"virsh dumpxml --inactive {DOMAIN} | {user} zebram harden {options} |"
            " virsh define /dev/stdin"
        )

    def refusal(self, command=f"start --paused {DOMAIN}"):
        done = self.host.run(f"virsh {command}", 300, check=False)
        assert done.status
        assert self.host.virsh(f"domstate {DOMAIN}").strip() == "shut off"
        return done.stderr

    def starts_protected(self):
        self.virsh("start --paused")
        protected = [domain["vm"] for domain in domains(self.host)] == [NAME]
        self.virsh("destroy")
        wait_until_clean(self.host)
        return protected

    def notes(self):
        return self.host.run("ls /var/lib/zebram/snapshots", check=False).stdout.split()


@pytest.fixture
def vm(zebram_host, new_guest):
    lightened(new_guest(NAME)).define()
    yield Vm(zebram_host)
    zebram_host.run(
        f"virsh destroy {DOMAIN}; virsh undefine --managed-save --snapshots-metadata {DOMAIN};"
        f"rm -rf {IMAGE} /var/lib/zebram/snapshots"
    )
    wait_until_clean(zebram_host)


def remedy(message):
    return re.search(r"run: (.*?) \((which|with) ", message)[1]


def test_no_start_after_a_revert_until_it_is_hardened_or_undone(vm):
    vm.virsh("snapshot-create-as --name before")
    vm.redefine()
    vm.virsh("snapshot-revert --snapshotname before")
    message = vm.refusal()
    assert REVERTED in message
    # Neither trying nor tidying up makes it forget.
    vm.virsh("snapshot-delete --snapshotname before")
    assert REVERTED in vm.refusal()

    vm.host.run(remedy(message))
    assert vm.starts_protected()


def test_undo_needs_no_root_on_a_vm_with_old_snapshots(vm):
    vm.virsh("snapshot-create-as --name before")
    vm.redefine()
    assert len(vm.notes()) == 1
    vm.virsh("snapshot-create-as --name after")
    vm.redefine("--undo", NOBODY)
    assert not vm.starts_protected()
    assert vm.notes() == []


def test_an_old_managed_save_is_refused(vm):
    vm.virsh("start --paused")
    vm.virsh("managedsave")
    vm.redefine()
    message = vm.refusal()
    assert OLD_STATE in message

    vm.host.run(remedy(message).replace("virsh start", "virsh start --paused"), 300)
    assert [domain["vm"] for domain in domains(vm.host)] == [NAME]


@pytest.mark.long
@pytest.mark.parametrize("hardened_while_running", [False, True])
def test_the_hook_watches_a_vm_that_was_hardened_without_root(vm, hardened_while_running):
    vm.virsh("snapshot-create-as --name before")
    if hardened_while_running:
        vm.virsh("start --paused")
    vm.redefine(user=NOBODY)
    assert vm.notes() == []
    if not hardened_while_running:
        vm.virsh("start --paused")
    vm.virsh("snapshot-revert --force --snapshotname before")
    assert REVERTED in vm.refusal()

    vm.redefine("--undo")
    assert not vm.starts_protected()


@pytest.mark.long
def test_old_running_state_resumes_only_after_undo(vm):
    revert = "snapshot-revert --force --snapshotname running"
    vm.virsh("start --paused")
    vm.virsh("snapshot-create-as --name running")
    vm.virsh(f"save --file {IMAGE}")
    vm.redefine()
    assert OLD_STATE in vm.refusal(f"restore {IMAGE}")
    assert OLD_STATE in vm.refusal(f"{revert} {DOMAIN}")
    # The failed revert has replaced the definition in libvirt's memory, but not on disk.
    assert OLD_STATE in vm.refusal()

    vm.redefine("--undo", NOBODY)
    vm.virsh(revert)
    assert vm.host.virsh(f"domstate {DOMAIN}").strip() == "paused"
