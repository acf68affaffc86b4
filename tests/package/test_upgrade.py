# SPDX-License-Identifier: GPL-2.0-or-later
"""From the first release's packages to these with a VM running, and then to a newer kernel.

A chroot takes each step first, and does the compiling. Each fixture takes the host a step
further, so the tests keep their order.
"""

from typing import NamedTuple

import pytest

from package import guide
from package.chroot import Chroot
from package.dkms import HOST_MODULES, modules, prebuilt
from package.guide import TIMEOUT, follow
from package.machines import Swapped, checks, faults, processes
from vms import audit
from zebram_lab import MIB, Guest, Host, HostOptions, System, apt
from zebram_lab.image import Image
from zebram_lab.kernel import ALL_KERNELS, NEWEST, stock_kernel
from zebram_lab.tools import call

UPGRADED = ("zebram", "zebram-dkms", "zebram-guest")


class Twin(NamedTuple):
    root: Chroot
    released: Image


@pytest.fixture(scope="module")
def twin(new_host, released_packages, packages):
    """A root that has had the first release and is upgraded, and its image from before that."""
    with new_host() as root:
        root.install(*(released_packages[name] for name in UPGRADED))
        image = root.image()
        root.install(*(packages[name] for name in UPGRADED))
        yield Twin(root, image)


@pytest.fixture(scope="module")
def newer(twin):
    """The kernel that the twin is upgraded to."""
    kernel = stock_kernel(ALL_KERNELS[1])
    wanted = f"linux-image-{kernel.release} linux-headers-{kernel.release}"
    if kernel.series == NEWEST:
        (source,) = apt.mirror_sources(apt.BACKPORTS)
        twin.root.write({"/etc/apt/sources.list.d/backports.list": source})
        wanted += f" -t {apt.BACKPORTS}"
    twin.root.run(f"apt-get update; apt-get install {wanted}")
    return kernel


@pytest.fixture(scope="module")
def newer_modules(twin, newer, tmp_path_factory):
    """An archive of what DKMS has built for it, with an index of all its modules."""
    archive = tmp_path_factory.mktemp("kernel") / "modules.tar"
    twin.root.add_kernel(newer)
    twin.root.run(f"depmod {newer.release}")
    folder = f"usr/lib/modules/{newer.release}"
    call("tar", "-cf", archive, f"--exclude={folder}/kernel/*", folder, cwd=twin.root.folder)
    return archive


@pytest.fixture(scope="module")
def host(twin, kernel, newer_modules, packages):
    options = HostOptions(kernel=kernel.series, image=twin.released, product=False)
    with Host(options) as host:
        guide.hand_over(host, [packages["zebram"], packages["zebram-dkms"]])
        host.set_up_zebram()
        yield host


@pytest.fixture(scope="module")
def web(host, twin):
    """Hardened by the first release, whose driver it runs."""
    system = System(
        kernel=host.options.kernel, image=twin.released, product=False, memory=160 * MIB
    )
    guest = Guest(host, "web", system).unconfine()
    guest.harden()
    guest.start()
    guest.run("zebram-swap enable")
    return guest


@pytest.fixture(scope="module")
def data(web):
    return Swapped(web)


def assert_covered(host):
    (found,) = host.json("zebram audit --json web", TIMEOUT)["domains"]
    assert found["isolated"] and found["aux_pages"] and not found["uncovered_blocks"]


def test_dkms_replaces_the_modules_and_builds_them_for_a_new_kernel(twin, kernel, newer):
    for release in kernel.release, newer.release:
        assert modules(twin.root, release) == {*HOST_MODULES, "zebram-swap"}
    assert "0.1.0" not in twin.root.run("dkms status; ls /usr/src")


def test_the_upgrade_leaves_a_running_vm_alone(host, twin, kernel, web, data):
    for path, content in prebuilt(twin.root, kernel.release).items():
        host.put(content, path)
    before = processes(host)
    assert "0.1.0" in host.run("dpkg-query -W zebram").stdout
    (block,) = guide.blocks("Upgrade")
    done = follow(host, block, check=False)

    # The block ends with 'zebram check', which asks for the step that is left.
    assert done.status == 1 and "reload-module" in done.stdout, done.stdout + done.stderr
    assert host.run("dpkg --audit").stdout == ""
    assert "module" in faults(host) and audit(web).status == 1
    assert processes(host) == before
    assert data.is_out()
    data.verify()


def test_reloading_the_module_covers_that_vm(host, web, data):
    data.swap_out()
    with web.detached():
        follow(host, "sudo /usr/lib/zebram/reload-module")
    data.verify()
    assert_covered(host)
    assert faults(host) == set()
    web.check()


def test_check_says_what_the_next_kernel_lacks(host, newer, newer_modules):
    def verdict():
        found = checks(host)["next-kernel"]
        return found["state"], found["message"]

    host.run(f"touch /boot/vmlinuz-{newer.release}")
    state, message = verdict()
    assert state == "failed" and f"install linux-headers-{newer.release}" in message

    host.run("tar -xC /", stdin=newer_modules.read_bytes())
    node = host.run(f"modinfo -k {newer.release} -n zebram-node").stdout.strip()
    host.run(f"mv {node} {node}.away")
    state, message = verdict()
    assert state == "warning" and "lacks zebram-node.ko (for --isolate" in message
    host.run("modprobe zebram-node")
    assert verdict()[0] == "failed"
    host.run(f"mv {node}.away {node}")
    assert verdict()[0] == "ok"


def test_the_new_kernel_claims_the_pool_before_libvirt_and_starts_the_vm(host, newer, web):
    def moment(unit, name):
        return int(host.run(f"systemctl show --value -p {name}TimestampMonotonic {unit}").stdout)

    host.virsh("destroy web")
    host.reboot(newer.series)
    assert host.run("uname -r").stdout.strip() == newer.release
    host.virsh("start --paused web", TIMEOUT)
    assert_covered(host)
    assert faults(host) == set()
    assert 0 < moment("zebram-pool", "ActiveEnter") < moment("libvirtd", "ExecMainStart")
    host.run("systemctl is-active zebram-metrics.timer")
    assert "zebram" not in host.run("systemctl --failed").stdout
    host.check()
    host.stop()


def test_purging_leaves_nothing(twin, newer):
    root, names = twin.root, " ".join(UPGRADED)
    root.write({"/etc/zebram/host.conf": "version = 1\n"})
    root.run(f"apt-get remove {names}")
    assert modules(root, newer.release) == set()
    assert (root / "etc/zebram/host.conf").exists()
    # The hook is a configuration file, so it outlasts its program.
    root.run("/etc/libvirt/hooks/qemu.d/zebram web prepare begin -")
    root.run(f"dpkg --purge {names}")
    assert root.run("find / -xdev -iname '*zebram*' ! -path /tmp/zebram-lab.lock") == ""
