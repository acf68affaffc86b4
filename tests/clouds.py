# SPDX-License-Identifier: GPL-2.0-or-later
"""A lab guest's XML as Nova's own classes and virt-install write it. Neither knows of ZebRAM."""

import importlib
import os
import re
import shlex
import sys
import uuid
from functools import cache
from types import SimpleNamespace
from unittest import mock
from xml.etree import ElementTree

from vms import LONG_WAIT
from zebram_lab import KIB, MIB, apt
from zebram_lab.cache import cached
from zebram_lab.tools import call

WRITERS = ("nova-plain", "nova-pinned", "nova-uefi", "virt-install")
HOST_PACKAGES = ["ovmf", "virtinst"]
PROJECT = "0123456789abcdef0123456789abcdef"


def name_root_image(guest):
    """Neither writer describes backing files, and libvirt 9 takes a bare path for a plain file."""
    disk = ElementTree.fromstring(guest.xml).find("devices/disk/source").get("file")
    image = 'json:{"file":{"driver":"host_device","filename":"/dev/vdc"}}'
    guest.host.run(f"qemu-img rebase -u -F raw -b '{image}' {disk}")


def rewrite(guest, writer):
    """Keeps only what the lab needs to boot the guest and talk to it."""
    tree = ElementTree.fromstring(guest.xml)
    root, modules = tree.iterfind("devices/disk/source")
    needs = SimpleNamespace(
        name=guest.name,
        memory=guest.system.memory,
        kernel=tree.findtext("os/kernel"),
        initrd=tree.findtext("os/initrd"),
        cmdline=tree.findtext("os/cmdline"),
        root=root.get("file"),
        modules=modules.get("dev"),
        socket=tree.find("devices/channel/source").get("path"),
        console=tree.find("devices/serial/source").get("path"),
    )
    name_root_image(guest)
    guest.xml = virt_install(guest.host, needs) if writer == "virt-install" else nova(needs, writer)
    return guest


def virt_install(host, needs):
    command = [
        *("virt-install", "--print-xml", "--check=all=off", "--osinfo=debian11", "--vcpus=1"),
        *("--name", needs.name, "--memory", str(needs.memory // MIB)),
        *("--graphics=vnc,listen=none", "--network=user", f"--serial=file,path={needs.console}"),
        f"--boot=kernel={needs.kernel},initrd={needs.initrd},kernel_args='{needs.cmdline}'",
        f"--disk={needs.root},format=qcow2,serial=lab-root,cache=unsafe",
        f"--disk={needs.modules},serial=lab-modules,readonly=on",
        f"--channel=unix,mode=bind,path={needs.socket},target.type=virtio,target.name=zebram-lab",
    ]
    return host.run(shlex.join(command), LONG_WAIT).stdout


def nova_libraries():
    """Debian's Nova is unpacked and not installed, so it starts no service."""

    def unpack(folder):
        options = ("--no-install-recommends", "-o", "Dir::State::status=/dev/null")
        plan = call("apt-get", "--simulate", *options, "install", "python3-nova")
        apt.unpack(re.findall(r"(?m)^Inst (python3-\S+)", plan), folder)

    root = cached("nova-libraries", apt.suite(), unpack, "unpacking Nova")
    return f"{root}/usr/lib/python3/dist-packages"


@cache
def nova_classes():
    """Importing Nova patches Python's threads and sockets, unless it is told not to."""
    sys.path.append(nova_libraries())
    with mock.patch.dict(os.environ, OS_NOVA_DISABLE_EVENTLET_PATCHING="yes"):
        return importlib.import_module("nova.virt.libvirt.config")


def make(kind, **fields):
    element = getattr(nova_classes(), f"LibvirtConfig{kind}")()
    for name, value in fields.items():
        assert hasattr(element, name), f"{kind} has no {name}"
        setattr(element, name, value)
    return element


def nova(needs, flavor):
    """Sets the fields that Nova's libvirt driver sets for such a flavor."""
    identity = str(uuid.uuid5(uuid.NAMESPACE_DNS, needs.name))
    owner = make("GuestMetaNovaOwner", userid="1", username="u", projectid=PROJECT, projectname="p")
    guest = make(
        "Guest",
        virt_type="kvm",
        name=needs.name,
        uuid=identity,
        memory=needs.memory // KIB,
        vcpus=1,
        metadata=[make("GuestMetaNovaInstance", package="26", name=needs.name, owner=owner)],
        sysinfo=make("GuestSysinfo", system_product="OpenStack Nova", system_uuid=identity),
        os_type="hvm",
        os_mach_type="pc",
        os_smbios=make("GuestSMBIOS"),
        os_kernel=needs.kernel,
        os_initrd=needs.initrd,
        os_cmdline=needs.cmdline,
        features=[make(f"GuestFeature{name}") for name in ("ACPI", "APIC", "VMCoreInfo")],
        cpu=make("GuestCPU", mode="host-passthrough"),
        clock=make("GuestClock", timers=[make("GuestTimer", name="pit", tickpolicy="delay")]),
        devices=nova_devices(needs),
    )
    if flavor == "nova-pinned":
        pin(guest)
    if flavor == "nova-uefi":
        guest.os_mach_type, guest.os_loader_type = "q35", "pflash"
        guest.os_loader = "/usr/share/OVMF/OVMF_CODE_4M.fd"
        guest.os_nvram_template = "/usr/share/OVMF/OVMF_VARS_4M.fd"
    return guest.to_xml()


def nova_devices(needs):
    def disk(kind, path, target, serial, **fields):
        fields.update(source_type=kind, source_path=path, target_dev=target, serial=serial)
        return make("GuestDisk", target_bus="virtio", driver_name="qemu", **fields)

    return [
        disk("file", needs.root, "vda", "lab-root", driver_format="qcow2", driver_cache="unsafe"),
        disk("block", needs.modules, "vdb", "lab-modules", driver_format="raw", readonly=True),
        make("GuestSerial", type="file", source_path=needs.console),
        make("GuestChannel", type="unix", source_path=needs.socket, target_name="zebram-lab"),
        make("GuestGraphics", type="vnc", listen="127.0.0.1"),
        make("GuestVideo", type="virtio"),
        make("GuestInput"),
        make("GuestRng", backend="/dev/urandom"),
        make("MemoryBalloon", model="virtio", period=10),
    ]


def pin(guest):
    cell = make("GuestCPUNUMACell", id=0, cpus={0}, memory=guest.memory)
    guest.cpu.numa = make("GuestCPUNUMA", cells=[cell])
    guest.numatune = make(
        "GuestNUMATune",
        memory=make("GuestNUMATuneMemory", nodeset=[0]),
        memnodes=[make("GuestNUMATuneMemNode", cellid=0, nodeset=[0])],
    )
    guest.cputune = make(
        "GuestCPUTune",
        vcpupin=[make("GuestCPUTuneVCPUPin", id=0, cpuset={0})],
        emulatorpin=make("GuestCPUTuneEmulatorPin", cpuset={0}),
    )
