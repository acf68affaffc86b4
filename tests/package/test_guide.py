# SPDX-License-Identifier: GPL-2.0-or-later
"""The operator's guide, followed on one host from the install to the purge.

Each fixture takes the host a step further, so the tests keep their order.
"""

import pytest

from package import guide
from package.guide import TIMEOUT, follow, follow_section
from package.machines import Swapped, checks, faults, processes
from vms import audit, lightened, refusal, start_paused
from zebram_lab import MIB, Guest, Host, HostOptions, System
from zebram_lab.machine import disk


def traces(host):
    return host.run("find /etc /usr/sbin /var/lib/dkms -name '*zebram*' ! -name '*-lab-*'").stdout


def libvirt_preloads(host):
    return "libzebram" in host.run("cat /proc/$(cat /run/libvirtd.pid)/environ").stdout


@pytest.fixture(scope="module")
def guest_image(guest_root):
    return guest_root.image()


@pytest.fixture(scope="module")
def clean(kernel, host_image, guest_image, packages):
    template = disk("template", guest_image.disk, "readonly=on")
    options = HostOptions(kernel=kernel.series, image=host_image, product=False, qemu_args=template)
    with Host(options) as host:
        assert host.run("command -v zebram", check=False).status
        guide.hand_over(host, [packages["zebram"], packages["zebram-dkms"]])
        yield host


@pytest.fixture(scope="module")
def new_vm(clean, guest_image):
    """Its disk is the template, which has zebram-guest; the lab adds only its agent."""
    system = System(
        kernel=clean.options.kernel,
        image=guest_image,
        product=False,
        systemd=True,
        masked=["systemd-udev-trigger.service"],
        memory=256 * MIB,
    )

    def make(name):
        guest = Guest(clean, name, system)
        guest.xml = guest.xml.replace("/dev/vdc", "/dev/vdd")
        return guest

    return make


@pytest.fixture(scope="module")
def installed(clean, new_vm):
    """The processes from before the install."""
    start_paused(lightened(new_vm("ordinary")))
    before = processes(clean)
    follow_section(clean, "Install")
    return before


@pytest.fixture(scope="module")
def web(clean, installed, new_vm):
    guest = new_vm("web")
    guest.define()
    assert "web: isolated" in follow_section(clean, "Harden a VM")
    guest.connect()
    return guest


@pytest.fixture(scope="module")
def busy(clean, web, new_vm):
    """Three VMs run: an ordinary one, one with a swap server, and one that swaps.

    This is a function that fails unless all are as they were.
    """
    served = lightened(new_vm("served"))
    served.harden("--swap host")
    start_paused(served)
    data = Swapped(web)
    before = processes(clean)
    assert len(before.splitlines()) == 4

    def undisturbed():
        assert clean.virsh("list --name --state-running").split() == ["web"]
        data.verify()
        data.swap_out()
        assert processes(clean) == before

    return undisturbed


@pytest.fixture(scope="module")
def purged(clean, busy):
    undo, purge = guide.blocks("Remove")
    follow(clean, undo, "served")
    follow(clean, purge)
    return clean


def test_installing_leaves_a_running_vm_alone(clean, installed):
    assert processes(clean) == installed
    assert libvirt_preloads(clean)
    assert "/updates/dkms/" in clean.run("modinfo -n zebram").stdout


def test_the_guide_ends_in_a_hardened_vm(clean, web):
    assert clean.virsh("domstate web").strip() == "running"
    (domain,) = clean.json("zebram audit --json web", TIMEOUT)["domains"]
    assert domain["problems"] == [] and domain["safe_pages"] >= 256 * MIB // 4096
    assert domain["aux_pages"] and not domain["uncovered_blocks"]
    found = checks(clean)
    assert {found[name]["state"] for name in ("apparmor", "next-kernel", "pool-unit")} == {"ok"}
    assert faults(clean) == set()


def test_a_guest_with_the_package_swaps_from_boot(web):
    assert "/dev/zebram0" in web.run("cat /proc/swaps").stdout
    assert "/updates/dkms/" in web.run("modinfo -n zebram-swap").stdout
    web.run("systemctl is-active zebram-swap")


def test_this_release_can_be_replaced_under_running_vms(clean, web, busy):
    follow(clean, "sudo dpkg -i ../zebram_*.deb")
    busy()
    assert audit(web).status == 0
    assert "zebram" not in clean.run("systemctl --failed").stdout
    metrics = "systemctl start zebram-metrics; cat /var/lib/prometheus/node-exporter/zebram.prom"
    assert "\nzebram_audit_complete 1\n" in clean.run(metrics, TIMEOUT).stdout


def test_purging_leaves_running_vms_alone(purged, busy):
    assert traces(purged) == ""
    busy()
    assert not libvirt_preloads(purged)


def test_after_purging_only_ordinary_vms_start(purged, web):
    for name in "ordinary", "served":
        purged.virsh(f"destroy {name}")
        purged.virsh(f"start --paused {name}")
    web.check()
    # The control: what runs on above is still a hardened VM, which cannot start unprotected.
    web.xml = purged.virsh("dumpxml --inactive web")
    web.stop()
    assert "manifest-needs-the-zebram-libvirt-hook" in refusal(web)
