# SPDX-License-Identifier: GPL-2.0-or-later
"""The registers that the patched QEMU emulates, read from outside. See docs/reference/qemu.md."""

import os
import struct
from dataclasses import dataclass, replace
from typing import Self, TypeVar

from .machine import Options
from .qemu import patched_qemu
from .tools import LabError

NO_LIMIT = 2048  # limits count in 1/8 GB/s

_MAGIC = b"ZBLBREGS"
_VERSION = 1
_HEADER = struct.Struct("=8sQQ232x")
_CPU = struct.Struct("=5Q88x16Q")

_O = TypeVar("_O", bound=Options)


@dataclass(frozen=True)
class CpuRegisters:
    core: int
    l3: int
    cos: int  # the class of service that is running
    prefetch: int  # a set bit switches a prefetcher off
    prefetch_writes: int
    limits: tuple[int, ...]  # by class


class Registers:
    """The anonymous file in which one machine keeps them. `registers[n]` reads CPU n."""

    def __init__(self) -> None:
        self._fd = os.memfd_create("zebram-lab-registers")
        self.path = f"/proc/{os.getpid()}/fd/{self._fd}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._fd)

    def attach(self, options: _O, cores: int = 1, threads: int = 1) -> _O:
        """`options` with these registers, `cores` to an L3 cache and `threads` to a core."""
        sockets, spare = divmod(options.cpus, cores * threads)
        if spare:
            raise LabError(f"{options.cpus} CPUs: choose a multiple of {cores * threads}")
        topology = f"{options.cpus},sockets={sockets},cores={cores},threads={threads}"
        return replace(
            options,
            qemu=patched_qemu(),
            parallel=True,  # the registers are sampled while several CPUs run
            cpu=f"{options.cpu},x-lab-registers={self.path}",
            qemu_args=[*options.qemu_args, "-smp", topology],
        )

    def __len__(self) -> int:
        header = os.pread(self._fd, _HEADER.size, 0)
        if not header.startswith(_MAGIC):
            raise LabError(f"{self.path}: no registers yet; start the machine first")
        _, version, cpus = _HEADER.unpack(header)
        if version != _VERSION:
            raise LabError(f"{self.path}: layout {version} is unknown; update the lab")
        return int(cpus)

    def __getitem__(self, cpu: int) -> CpuRegisters:
        if not 0 <= cpu < len(self):
            raise IndexError(cpu)
        record = os.pread(self._fd, _CPU.size, _HEADER.size + cpu * _CPU.size)
        core, l3, cos, prefetch, writes, *limits = _CPU.unpack(record)
        return CpuRegisters(core, l3, cos, prefetch, writes, tuple(limits))
