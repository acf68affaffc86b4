# SPDX-License-Identifier: GPL-2.0-or-later
"""What KVM has given a guest, found without asking ZebRAM: its memslots and nested page tables.

The module in data/kvm-roots/ names the slots and the top tables. The other tables are found by
walking the host's RAM from outside.
"""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from .guard import PAGE
from .guest import Guest
from .project import DATA

KVM_ROOTS = DATA / "kvm-roots"  # for the `modules` of the host

_PARAMETERS = "/sys/module/kvm_roots/parameters"
_LEVELS = 4
_ENTRIES = 512
# KVM sets bit 11 in an entry that leads somewhere. Those that stand for MMIO have only bit 0.
_IN_USE = 1 | 1 << 11
_LARGE = 1 << 7
_ADDRESS = (1 << 52) - PAGE
_PAGEMAP_PRESENT = 1 << 63
_PAGEMAP_FRAME = (1 << 55) - 1


class Slot(NamedTuple):
    space: int  # 1 is seen only in system management mode
    number: int
    start: int  # for the guest
    length: int
    mapped_at: int  # in QEMU


class Tables(NamedTuple):
    roots: set[int]
    pages: set[int]  # the tables of every level, the roots included
    leaves: dict[int, int]  # the host's address of each mapped 4 KiB, by the guest's


def slots(guest: Guest) -> list[Slot]:
    return sorted(Slot(*map(int, line.split())) for line in _ask(guest, "slots"))


def roots(guest: Guest) -> list[int]:
    """The first is the one that the first vCPU is using."""
    return [int(line) for line in _ask(guest, "roots")]


def tables(guest: Guest) -> Tables:
    """The guest must be idle or paused, because a change of memslots frees all of its tables."""
    found = Tables(set(roots(guest)), set(), {})

    def visit(table: int, level: int, start: int) -> None:
        found.pages.add(table)
        span = PAGE * _ENTRIES ** (level - 1)
        for index, entry in enumerate(struct.unpack("<512Q", guest.host.read(table, PAGE))):
            if entry & _IN_USE != _IN_USE:
                continue
            address, target = start + index * span, entry & _ADDRESS
            if level == 1 or entry & _LARGE:
                found.leaves.update((address + at, target + at) for at in range(0, span, PAGE))
            else:
                visit(target, level - 1, address)

    for root in found.roots:
        visit(root, _LEVELS, 0)
    return found


def resident_frames(guest: Guest, start: int, length: int) -> Iterator[int]:
    """The physical address of each page that QEMU has now in this part of its address space."""
    place = f"skip={start // PAGE * 8} count={length // PAGE * 8} iflag=skip_bytes,count_bytes"
    job = guest.host.spawn(f"dd if=/proc/{guest.pid}/pagemap bs=64K {place}")
    job.wait()
    for (entry,) in struct.iter_unpack("<Q", job.output):
        if entry & _PAGEMAP_PRESENT:
            yield (entry & _PAGEMAP_FRAME) * PAGE


def _ask(guest: Guest, parameter: str) -> list[str]:
    load = f"[ -d {_PARAMETERS} ] || modprobe kvm-roots"
    ask = f"echo {guest.pid} >{_PARAMETERS}/pid && cat {_PARAMETERS}/{parameter}"
    return guest.host.run(f"{load} && {ask}").stdout.splitlines()
