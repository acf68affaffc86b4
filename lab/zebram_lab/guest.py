# SPDX-License-Identifier: GPL-2.0-or-later
"""A KVM guest of a full host, defined and started with virsh."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from shlex import quote
from string import Template
from typing import Self
from xml.sax.saxutils import escape

from . import debug_kernel
from .agent import Agent, Job
from .boot import System, prepare
from .host import GUEST_KERNEL_FOLDER, Host
from .kernel import DEBUG, stock_kernel
from .machine import BOOT_TIMEOUT, disk
from .project import DATA
from .shell import Shell
from .tools import KIB, MIB, LabError

# TCG lets XSETBV pass unseen by KVM, which then saves the wrong state.
_NESTED_COMMAND_LINE = "noxsave"

# Without Secure Boot, which would turn down the project's unsigned modules.
_UEFI = "<os firmware='efi'><firmware><feature enabled='no' name='secure-boot'/></firmware>"
_NO_PROFILE = "<seclabel type='none' model='apparmor'/>"


def guest_kernel(series: str) -> list[str]:
    """The `qemu_args` of a host whose guests may run this kernel, besides the host's own."""
    return disk(f"lab-{series}", stock_kernel(series).modules_disk, "readonly=on")


class Guest(Shell):
    """`xml` is an ordinary domain. Change it at will before start(), which defines it.

    Creating a Guest puts its initramfs and a fresh disk on the host. For `uefi`, the host
    needs the package ovmf, and to run on patched_qemu().
    """

    def __init__(
        self, host: Host, name: str = "guest", system: System | None = None, uefi: bool = False
    ) -> None:
        super().__init__(name)
        self.host = host
        packages = host.options.packages
        system = system or System(kernel=host.options.kernel, packages=packages, memory=256 * MIB)
        if system.kernel == DEBUG:
            # That kernel alone would fill a guest's memory.
            system = replace(system, kernel=debug_kernel.SERIES)
        if set(system.packages) != set(packages):
            raise LabError(f"{name}: a guest shares its host's root disk; use the same packages")
        if uefi and "ovmf" not in packages:
            raise LabError(f"{name}: its host has no UEFI firmware; add ovmf to its packages")
        self.system = system
        self._uefi = uefi
        self._relay: Job
        # Short and plain, whatever the domain's name.
        stem = f"lab-{hashlib.sha256(name.encode()).hexdigest()[:8]}"
        self._socket = f"/var/lib/libvirt/qemu/{stem}.socket"
        self._console = f"/var/log/libvirt/qemu/{stem}.console"
        root = f"/var/lib/libvirt/images/{stem}.qcow2"
        modules, kernel = self._find_kernel()
        boot = prepare(system)
        self.xml = Template((DATA / "domain.xml").read_text().partition("\n")[2]).substitute(
            name=escape(name),
            memory=system.memory // KIB,
            cpus=system.cpus,
            kernel=kernel,
            initramfs=self._share(boot.initramfs),
            cmdline=escape(f"{_NESTED_COMMAND_LINE} {boot.cmdline}"),
            disk=root,
            modules=modules,
            socket=self._socket,
            console=self._console,
        )
        if uefi:
            self.xml = self.xml.replace("<os>", _UEFI)
            # Only that image has the kernel's EFI stub.
            self.boot_from_image()
        host.run(f"rm -f {self._console}; qemu-img create -qf qcow2 -b /dev/vdc -F raw {root}")

    def harden(self, options: str = "") -> None:
        self.xml = self.host.run(f"zebram harden {options}", stdin=self.xml).stdout

    def boot_from_image(self) -> None:
        """Boot the compressed kernel, which is slower. Machine types before 4.0 start no other."""
        image = self._share(stock_kernel(self.system.kernel).image.read_bytes())
        self.xml = re.sub("<kernel>.*</kernel>", f"<kernel>{image}</kernel>", self.xml)

    def unconfine(self) -> Self:
        """Do without an AppArmor profile, whose compiling would take most of a start."""
        if _NO_PROFILE not in self.xml:
            self.xml = self.xml.replace("</domain>", f"{_NO_PROFILE}</domain>")
        return self

    def define(self) -> None:
        """Define the domain from `xml`, in place of any that has its name."""
        undefine = f"virsh -q undefine --nvram --domain {quote(self.name)} 2>/dev/null"
        define = "virsh -q define /run/lab.xml"
        self.host.run(f"cat >/run/lab.xml; {define} || {{ {undefine}; {define}; }}", stdin=self.xml)

    def start(self) -> None:
        self.define()
        self.host.virsh(f"start --domain {quote(self.name)}", BOOT_TIMEOUT)
        self.connect()

    def connect(self) -> None:
        """Wait for the agent of a domain that is already started."""
        if self._uefi:
            # Newer OVMF drives the agent's port itself, and would swallow our first request.
            booted = f"grep -q 'zebram-lab: init' {self._console}"
            self.host.run(f"until {booted}; do sleep 1; done", BOOT_TIMEOUT)
        self._agent = Agent(lambda data: self._relay.write(data), self._explain)
        self._attach(self._agent)

    @contextmanager
    def detached(self) -> Iterator[None]:
        """While QEMU is replaced, or `host` changed. Jobs live on, but must print nothing."""
        if not self._agent:
            raise LabError(f"{self.name}: not running; start it first")
        self._relay.on_end(lambda: None)
        self._relay.kill()
        self._relay.wait(check=False)
        try:
            yield
        finally:
            self._attach(self._agent)

    def stop(self) -> None:
        """Destroy and undefine the domain, and keep its console log."""
        self._agent = None
        if self.host.running:
            domain = f"--domain {quote(self.name)}"
            self.host.run(f"virsh destroy {domain}; virsh undefine --nvram {domain}", check=False)
            self.console()

    @property
    def pid(self) -> int:
        """QEMU's process id on the host."""
        # libvirt escapes the name of the .pid file for XML, but not that of the status file.
        status = self.host.get(f"/run/libvirt/qemu/{self.name}.xml")
        if not (found := re.search(rb"^<domstatus .*\bpid='(\d+)'", status, re.MULTILINE)):
            raise LabError(f"{self.name}: libvirt knows no process of it; start it first")
        return int(found[1])

    def console(self) -> str:
        with suppress(LabError):
            self.log.write_bytes(self.host.get(self._console))
        return super().console()

    def _attach(self, agent: Agent) -> None:
        command = f"exec socat -b 65536 - UNIX-CONNECT:{self._socket}"
        self._relay = self.host.spawn(command, agent.feed)
        self._relay.on_end(agent.disconnect)
        self.run(":", BOOT_TIMEOUT)

    def _explain(self, what: str) -> LabError:
        try:
            self.host.check()
        except LabError as error:
            return error
        return super()._explain(f"{what}\n{self._state()}")

    def _state(self) -> str:
        """Whether the guest is paused, halted or spinning, which its console cannot tell."""
        domain = f"--domain {quote(self.name)}"
        registers = f"virsh -q qemu-monitor-command {domain} --hmp info registers -a | grep IP="
        with suppress(LabError):
            command = f"virsh -q domstate --reason {domain}; {registers}"
            return self.host.run(command, check=False).stdout.strip()
        return "libvirt does not answer either"

    def _find_kernel(self) -> tuple[str, str]:
        """The paths on the host of the disk with this guest's modules, and of its kernel."""
        series = self.system.kernel
        if series == self.host.options.kernel:
            return "/dev/vdb", f"{GUEST_KERNEL_FOLDER}/vmlinux"
        name = quote(f"lab-{series}")
        serial = self.host.run(f"grep -lxF {name} /sys/block/*/serial", check=False)
        if serial.status:
            remedy = f"give it qemu_args=guest_kernel({series!r})"
            raise LabError(f"{self.name}: its host has no Linux {series}; {remedy}")
        device, folder = f"/dev/{serial.stdout.split('/')[3]}", f"{GUEST_KERNEL_FOLDER}-{series}"
        # In fstab, so that the guest can start again after its host reboots. A name in /dev would
        # have systemd wait for udev, which a lab host does not trigger.
        entry = f"{folder}.disk {folder} ext4 ro,X-mount.mkdir"
        add = f"ln -s {device} {folder}.disk && echo {entry} >>/etc/fstab && mount {folder}"
        self.host.run(f"mountpoint -q {folder} || {{ {add}; }}")
        return device, f"{folder}/vmlinux"

    def _share(self, content: bytes) -> str:
        """Put a file on the host unless another guest has already."""
        path = f"/var/lib/libvirt/boot/{hashlib.sha256(content).hexdigest()[:16]}"
        if path not in self.host.shared:
            self.host.put(content, path)
            self.host.shared.add(path)
        return path
