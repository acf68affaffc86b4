# SPDX-License-Identifier: GPL-2.0-or-later
"""The outer machine: QEMU, always with TCG, so that nothing inside can hammer real DRAM."""

import os
import re
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from .agent import Agent
from .boot import Boot, System, prepare
from .cache import cache_root, lab_lock
from .kernel import NEWEST
from .qemu import patched_qemu
from .ram import Ram
from .shell import Shell
from .tools import KIB, LabError, call, find_program

BOOT_TIMEOUT = 300
_STOCK_QEMU = "qemu-system-x86_64"


@dataclass(frozen=True, kw_only=True)
class Options(System):
    """A System, and the emulator around it."""

    nodes: int = 1  # NUMA nodes of equal size; CPUs are dealt out in turn
    # A thread for each CPU. QEMU 7.2 may then run code that another CPU has since patched, and
    # the kernel dies of a stale int3. Without it the CPUs take turns.
    parallel: bool = False
    # Byte-wise string moves and five-level paging are slow to emulate.
    cpu: str = "max,vendor=AuthenticAMD,erms=off,la57=off"
    # The machine stands for a real host, so its CPU does not say that it is virtual.
    hypervisor_flag: bool = False
    qemu: str | Path = _STOCK_QEMU
    qemu_args: Sequence[str] = ()
    pass_fds: Sequence[int] = ()  # files that `qemu_args` names by number
    plugins: Sequence[str] = ()  # FILE[,NAME=VALUE...]; {ram} stands for node 0's RAM file
    time_limit: float = 1800  # seconds, from the moment that the lab's lock is ours


class Machine(Shell):
    """A machine whose disk forgets when it stops. By default it is bare: the agent is init."""

    def __init__(self, options: Options | None = None, name: str = "machine") -> None:
        self.options = options or Options()
        if re.search(r"(^| )--?(accel|enable-kvm)\b|accel=", " ".join(self.options.qemu_args)):
            raise LabError("qemu_args: the outer machine always uses TCG; name no accelerator")
        super().__init__(f"{name} (Linux {self.options.kernel})")
        self._cleanup = ExitStack()

    def start(self) -> None:
        if self.options.kernel == NEWEST and self.options.qemu == _STOCK_QEMU:
            # Its KVM stops guests over a detail that the stock emulator gets wrong.
            self.options = replace(self.options, qemu=patched_qemu())
        self.boot = self._prepare()
        self._cleanup.enter_context(lab_lock)
        self.started = time.monotonic()
        self.ram = Ram(self.options.memory, self.options.nodes)
        self._cleanup.callback(self.ram.close)
        self._root = _overlay(self.boot.image.disk, self._cleanup)
        timer = threading.Timer(self.options.time_limit, self._expire)
        timer.daemon = True
        timer.start()
        self._cleanup.callback(timer.cancel)
        self._power_on()

    def reboot(self, kernel: str | None = None) -> None:
        """Shut down in order and boot again, with the disk as it is. It needs systemd.

        With `kernel`, the machine comes back on that series.
        """
        if kernel:
            self.options = replace(self.options, kernel=kernel)
            self.boot = self._prepare()
        self.spawn("systemctl reboot")
        try:
            self.process.wait(BOOT_TIMEOUT)
        except subprocess.TimeoutExpired:
            raise self._explain(f"did not shut down within {BOOT_TIMEOUT} s") from None
        self._power_on()

    def stop(self) -> None:
        self._agent = None
        self._cleanup.close()

    def read(self, address: int, length: int) -> bytes:
        """Read RAM at a physical address, behind the machine's back."""
        return self.ram.read(address, length)

    def flip(self, address: int, bit: int = 0) -> None:
        """Flip a bit of RAM, counted from the lowest bit of the byte at a physical address."""
        self.ram.flip(address, bit)

    def _prepare(self) -> Boot:
        return prepare(self.options)

    def _power_on(self) -> None:
        ours, theirs = socket.socketpair()
        self._cleanup.enter_context(ours)
        with theirs:
            self._launch(theirs.fileno())
        self._agent = Agent(ours.sendall, self._explain)
        threading.Thread(target=_pump, args=(ours, self._agent), daemon=True).start()
        self.run(":", BOOT_TIMEOUT)

    def _disks(self) -> list[str]:
        return [
            *disk("lab-root", self._root, "readonly=off", "qcow2"),
            *disk("lab-modules", self.boot.kernel.modules_disk, "readonly=on"),
        ]

    def _launch(self, port: int) -> None:
        with open(os.memfd_create("initramfs"), "wb") as initramfs, self.log.open("ab") as log:
            initramfs.write(self.boot.initramfs)
            initramfs.flush()
            # The signal comes when the thread that started QEMU ends, however it ends.
            command = [find_program("setpriv"), "--pdeathsig", "KILL"]
            self.process = subprocess.Popen(
                command + self._qemu_command(port, initramfs.fileno()),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=(port, initramfs.fileno(), *self.ram.fds, *self.options.pass_fds),
                start_new_session=True,
            )
        self._cleanup.callback(self.process.wait)
        self._cleanup.callback(self.process.kill)

    def _expire(self) -> None:
        with self.log.open("a") as log:
            log.write(f"zebram-lab: stopped at its time limit of {self.options.time_limit:g} s\n")
        self.process.kill()

    def _qemu_command(self, port: int, initramfs: int) -> list[str]:
        options = self.options
        plugins = [plugin.replace("{ram}", self.ram.paths[0]) for plugin in options.plugins]
        # Plugins hear that a CPU is idle only if it has its own thread.
        in_turns = options.cpus > 1 and not options.parallel and not plugins
        cpu = f"{options.cpu},hypervisor={'on' if options.hypervisor_flag else 'off'}"
        return [
            find_program(options.qemu),
            *("-accel", "tcg,thread=single" if in_turns else "tcg"),
            *("-machine", "q35,sata=off,smm=off", "-cpu", cpu),
            *("-nodefaults", "-no-user-config", "-no-reboot", "-display", "none"),
            *self._topology(),
            *("-kernel", str(self.boot.kernel.elf), "-initrd", f"/proc/self/fd/{initramfs}"),
            *("-append", self.boot.cmdline),
            *("-chardev", f"file,id=console,append=on,path={_escape(self.log)}"),
            *("-serial", "chardev:console"),
            *("-chardev", f"socket,id=agent,fd={port}", "-device", "virtio-serial-pci,max_ports=2"),
            *("-device", "virtserialport,chardev=agent,name=zebram-lab"),
            *self._disks(),
            *(word for plugin in plugins for word in ("-plugin", plugin)),
            *options.qemu_args,
        ]

    def _topology(self) -> list[str]:
        cpus, nodes = self.options.cpus, self.options.nodes
        # A socket for each CPU, because the kernel warns of a cache that spans nodes.
        words = ["-smp", f"{cpus},sockets={cpus}", "-m", f"{self.ram.size}B"]
        for node, path in enumerate(self.ram.paths):
            backend = f"id=ram{node},size={self.ram.node_size},mem-path={path},share=on"
            its_cpus = "".join(f",cpus={cpu}" for cpu in range(node, cpus, nodes))
            words += ["-object", f"memory-backend-file,{backend}"]
            if nodes > 1:
                words += ["-numa", f"node,memdev=ram{node}{its_cpus}"]
        return words if nodes > 1 else [*words, "-machine", "memory-backend=ram0"]


def disk(serial: str, path: Path, mode: str, form: str = "raw") -> list[str]:
    """QEMU's arguments for a virtio disk that the machine knows by its serial number."""
    return [
        *("-drive", f"if=none,id={serial},file={_escape(path)},format={form},cache=unsafe,{mode}"),
        *("-device", f"virtio-blk-pci,drive={serial},serial={serial}"),
    ]


def _overlay(base: Path, cleanup: ExitStack) -> Path:
    """A disk that takes the changes to `base`. It has no name, so no crash can leave it behind."""
    file = cleanup.enter_context(tempfile.TemporaryFile(dir=cache_root()))  # noqa: SIM115
    path = Path(f"/proc/{os.getpid()}/fd/{file.fileno()}")
    call("qemu-img", "create", "-qf", "qcow2", "-b", base, "-F", "raw", path)
    return path


def _escape(path: Path) -> str:
    return str(path).replace(",", ",,")


def _pump(connection: socket.socket, agent: Agent) -> None:
    try:
        with suppress(OSError):
            while data := connection.recv(256 * KIB):
                agent.feed(data)
    finally:
        agent.disconnect()
