# SPDX-License-Identifier: GPL-2.0-or-later
"""A host's policy for VMs that are not hardened, and a hardened VM's later life. All are paused."""

import re

import pytest

from vms import domains, lightened, policy, refusal, start_paused, wait_until_clean
from zebram_lab import MIB, Guest

pytestmark = pytest.mark.one_kernel

VIDEO = "<video><model type='vga'/></video></devices>"
MEMFD = "<memoryBacking><source type='memfd'/><access mode='shared'/></memoryBacking></domain>"
SHMEM = "<shmem name='other'><model type='ivshmem-plain'/></shmem></devices>"
PASSWORD = "<graphics type='vnc' passwd='secret'><listen type='none'/></graphics></devices>"


def opinions(host):
    """Whether status, audit, check and the alert's metrics each find the host protected."""
    status, audit, check = (
        host.json(f"zebram {command} --json", check=False)
        for command in ("status", "audit", "check")
    )
    metrics = host.run("zebram metrics", check=False).stdout
    return {
        not status["unprotected"] and all(d["isolated"] for d in status["domains"]),
        audit["isolated"],
        {c["name"]: c["state"] for c in check["checks"]}["vms"] == "ok",
        "\nzebram_unprotected_vms 0\n" in metrics
        and not re.search(r"^zebram_domain_isolated\S* 0$", metrics, re.M),
    }


def test_the_policy_decides_what_becomes_of_a_vm_that_is_not_hardened(zebram_host, new_guest):
    host, guest = zebram_host, lightened(new_guest("plain"))
    guest.xml = guest.xml.replace("</devices>", VIDEO)
    with policy(host, "unhardened = refuse"):
        assert "unhardened = refuse" in refusal(guest)
    with policy(host, "unhardened = fence"):
        host.run("zebram pool --fits -", stdin=guest.xml)
        start_paused(guest)
        (found,) = host.json("zebram audit plain --json")["domains"]
        assert opinions(host) == {True}
        assert "zebram" not in host.virsh("dumpxml plain").replace("zebram-lab", "")
        guest.stop()
    assert (found["policy"], found["safe_pages"] * 4096) == ("fenced", 32 * MIB)
    assert found["aux_pages"] > 4096 and found["tables_guarded"]
    wait_until_clean(host)
    assert host.run("ls -d /var/lib/libvirt/qemu/domain-*-plain", check=False).stdout == ""

    start_paused(guest)
    assert opinions(host) == {False}


@pytest.mark.long
def test_guard_rows_replace_shared_memory_under_apparmor(zebram_host, new_guest):
    host, guest = zebram_host, new_guest("plain")
    guest.xml = re.sub("<memory .*</memory>", "<memory unit='M'>32</memory>", guest.xml)
    guest.xml = guest.xml.replace("</domain>", MEMFD)
    with policy(host, "unhardened = fence\nunhardened-guard-rows = 2"):
        start_paused(guest)
        host.run("zebram audit")
        (domain,) = domains(host)
        descriptors = host.run(f"ls -l /proc/{guest.pid}/fd").stdout
        assert host.get(f"/proc/{guest.pid}/attr/current").endswith(b"(enforce)\n")
        guest.stop()
        guest.xml = guest.xml.replace("</devices>", SHMEM)
        assert "cannot be fenced" in refusal(guest)
    assert (domain["policy"], domain["guard_rows"]) == ("zebra", 2)
    # This is what QEMU would pass to a vhost-user backend.
    assert "zebram/ram.0" in descriptors and "memfd:memory-backend" not in descriptors


@pytest.mark.long
def test_an_unprotected_image_is_restored_behind_fences(zebram_host, new_guest):
    host, guest = zebram_host, lightened(new_guest("plain"))
    start_paused(guest)
    host.virsh("managedsave plain")
    with policy(host, "unhardened = refuse"):
        assert "unhardened = refuse" in host.run("virsh start plain", check=False).stderr
    with policy(host, "unhardened = fence"):
        host.virsh("start plain")
        assert opinions(host) == {True}


def sizes(host, name):
    (domain,) = (d for d in domains(host) if d["vm"] == name and not d["dying"])
    regions = {region["name"]: region["bytes"] // MIB for region in domain["regions"]}
    return regions["pc.ram"], regions["guard"]


@pytest.mark.long
def test_a_vm_hardened_by_name_is_renamed_cloned_and_resized(boot):
    """It has a host of its own, because the pool shrinks."""
    host = boot(full=True)
    host.set_up_zebram()
    guest = lightened(Guest(host, "first"))
    guest.xml = guest.xml.replace("</devices>", PASSWORD)
    start_paused(guest)
    assert "first: changed; shut it down" in host.run("zebram harden --vm first").stdout
    assert host.json("zebram status --json")["needs_restart"] == ["first"]
    assert opinions(host) == {False}
    assert not host.json("zebram harden --all --json")["changed"]
    assert "passwd='secret'" in host.virsh("dumpxml --inactive --security-info first")

    host.run("virsh destroy first && virsh start --paused first")
    assert opinions(host) == {True}

    renamed, clone = Guest(host, "renamed"), Guest(host, "clone")
    host.run("virsh destroy first && virsh domrename first renamed")
    assert host.json("zebram status --json")["shut_off"] == [{"vm": "renamed", "policy": "zebra"}]
    host.virsh("start --paused renamed")
    assert opinions(host) == {True} and sizes(host, "renamed") == (32, 32)

    copy = host.virsh("dumpxml --inactive renamed").replace(">renamed<", ">clone<")
    copy = re.sub("<(uuid|disk|channel|serial|console)[ >].*?</\\1>", "", copy, flags=re.S)
    for mib in 48, 16:
        clone.xml = re.sub(
            "<memory .*</currentMemory>", f"<memory unit='M'>{mib}</memory>", copy, flags=re.S
        )
        start_paused(clone)
        assert opinions(host) == {True} and sizes(host, "clone") == (mib, mib)
        clone.stop()

    host.run("zebram pool reserve --size 768M --save")
    assert host.json("zebram pool --json")["pool_bytes"] == 768 * MIB
    assert opinions(host) == {True}

    assert "renamed: changed" in host.run("zebram harden --undo --vm renamed").stdout
    assert "urn:zebram" not in host.virsh("dumpxml --inactive renamed")
    renamed.stop()
    # What is left stands in for the paths of the VM's first name.
    host.run("zebram hook first release")
    wait_until_clean(host)
