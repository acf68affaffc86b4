# SPDX-License-Identifier: GPL-2.0-or-later
"""Neither other users, nor leftovers, nor a broken zebram keep a VM from starting."""

import hashlib
from contextlib import contextmanager

import pytest

from vms import lightened, refusal, start_paused, wait_until_clean

pytestmark = pytest.mark.one_kernel

HOOK = "/etc/libvirt/hooks/qemu.d/zebram"
STAND_IN = "/usr/sbin/zebram-stand-in"
NOBODY = "setpriv --reuid 65534 --regid 65534 --clear-groups"
KEY = hashlib.sha256(b"small").hexdigest()[:24]
GUARD, ANCHOR = f"/dev/shm/zebram-{KEY}", f"/dev/shm/zebram-anchor-{KEY}"


@pytest.fixture
def guest(zebram_host, new_guest):
    guest = lightened(new_guest("small"))
    yield guest
    guest.stop()
    zebram_host.run(f"umount -cl {GUARD}; rm -rf {GUARD} {ANCHOR} /dev/shm/displaced-*")
    wait_until_clean(zebram_host)


@contextmanager
def running(host, command):
    """`command` prints a line once it is in the way."""
    job = host.spawn(command)
    try:
        assert job.read_line(60) == "ready"
        yield
    finally:
        job.kill()
        job.wait(check=False)


@contextmanager
def zebram_replaced(host, script):
    host.put(f"#!/bin/sh\n{script}\n", STAND_IN)
    host.run(
        f"chmod +x {STAND_IN}; cp -p {HOOK} /run/hook;"
        f"sed -i 's|^zebram=.*|zebram={STAND_IN}|' {HOOK}"
    )
    try:
        yield
    finally:
        host.run(f"mv /run/hook {HOOK}; rm {STAND_IN}")


def check_starts_on_its_own_file(guest, path=GUARD):
    guest.define()
    guest.host.virsh("start --paused small", 90)
    assert f" {path} zebramfs " in guest.host.run("cat /proc/mounts").stdout
    assert path in guest.host.run(f"cat /proc/{guest.pid}/maps").stdout


def test_locks_on_all_that_a_user_can_open_do_not_delay_a_start(guest):
    host = guest.host
    guest.harden()
    check_starts_on_its_own_file(guest)
    guest.stop()
    wait_until_clean(host)
    locks = "$(find /run/zebram -readable -printf 'flock %p ')"
    with running(host, f"exec {NOBODY} sh -c \"exec \\{locks} sh -c 'echo ready; exec cat'\""):
        assert host.run("flock -ns /run/zebram/vm true", check=False).status == 1
        check_starts_on_its_own_file(guest)


def test_a_users_directory_is_moved_aside_with_its_files(guest):
    host = guest.host
    host.run(f"{NOBODY} sh -c 'mkdir {GUARD} && echo mine >{GUARD}/file'")
    guest.harden()
    check_starts_on_its_own_file(guest)
    assert host.run("cat /dev/shm/displaced-by-zebram-*/file").stdout == "mine\n"


@pytest.mark.long
def test_a_directory_at_the_anchors_name(guest):
    guest.host.run(f"{NOBODY} mkdir -p {ANCHOR}/full {GUARD}/full")
    guest.harden("--swap host")
    check_starts_on_its_own_file(guest, ANCHOR)
    # The guard's name is still taken, and that does not keep the release from finishing.
    guest.stop()
    assert guest.host.run("ls /run/zebram/vm").stdout == ""


@pytest.mark.long
def test_a_link_is_not_followed(guest):
    guest.host.run(f"echo safe >/run/target; {NOBODY} ln -s /run/target {GUARD}")
    guest.harden()
    check_starts_on_its_own_file(guest)
    assert guest.host.run("cat /run/target; rm /run/target").stdout == "safe\n"


@pytest.mark.long
def test_a_fuse_mount_that_never_answers(guest):
    """The lab has no fusermount, so root makes the mount that it would."""
    options = "fd=3,rootmode=40000,user_id=65534,group_id=65534"
    guest.host.run(f"modprobe fuse; {NOBODY} mkdir {GUARD}")
    guest.harden()
    mount = f"exec 3<>/dev/fuse; busybox mount -t fuse -o {options} mute {GUARD}"
    with running(guest.host, f"{mount} && echo ready; exec cat"):
        check_starts_on_its_own_file(guest)


@pytest.mark.long
def test_a_user_who_takes_the_name_whenever_it_is_free(guest):
    """The hook pauses after each call that could free the name, so the user is always in time."""
    calls = "unlink,rmdir,renameat2"
    slow = f'exec strace -o /run/calls.$4 -e {calls} -e inject={calls}:delay_exit=300ms zebram "$@"'
    loop = f"echo ready; while :; do true >{GUARD}; done 2>/dev/null"
    guest.harden()
    with zebram_replaced(guest.host, slow), running(guest.host, f"exec {NOBODY} sh -c '{loop}'"):
        check_starts_on_its_own_file(guest)
    assert "RENAME_EXCHANGE) = 0" in guest.host.run("cat /run/calls.start; rm /run/calls.*").stdout


def test_leftovers_and_a_broken_zebram_stop_only_hardened_vms(guest):
    host = guest.host
    host.run(f"mkdir -p /run/zebram/vm/{KEY}")
    start_paused(guest)
    guest.stop()
    wait_until_clean(host)
    with zebram_replaced(host, "echo out of order >&2; exit 1"):
        start_paused(guest)
        guest.stop()
        guest.harden()
        assert "out of order" in refusal(guest)
