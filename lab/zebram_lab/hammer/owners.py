# SPDX-License-Identifier: GPL-2.0-or-later
"""Whose each page of the host's RAM is."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from .. import kvm
from ..dram import Extent, Flip
from ..guard import PAGE
from ..guest import Guest
from ..tools import LabError

OWNERS = ("safe", "guard", "fence", "other_vm", "host", "table")


class Owners:
    """As `guest` sees it now: "safe" is its RAM, and "fence" any unused part of the pool.

    "table" is a nested page table of any of the VMs, or a frame that a table store keeps for one.
    The host needs the module kvm.KVM_ROOTS.
    """

    def __init__(self, guest: Guest, others: Sequence[Guest] = ()) -> None:
        host = guest.host
        self._pages = bytearray([OWNERS.index("host")]) * (host.ram.size // PAGE)
        pool = host.json("zebram pool show --json")["extents"]
        self._mark(((extent["start"], extent["bytes"]) for extent in pool), "fence")
        self._vms = (guest, *others)
        unprotected = {vm.name: vm for vm in self._vms}
        listing = host.json("zebram domain list --json --extents")
        for domain in listing["domains"]:
            ours = domain["vm"] == guest.name and not domain["dying"]
            unprotected.pop(domain["vm"], None)
            for region in domain["regions"]:
                self._mark(region["extents"], region["kind"] if ours else "other_vm")
        for vm in unprotected.values():
            self._mark(_resident_pages(vm), "safe" if vm is guest else "other_vm")
        for store in listing["table_stores"]:
            for region in store["regions"]:
                if region["kind"] == "safe":
                    self._mark(region["extents"], "table")
        self.find_tables()

    def find_tables(self) -> None:
        """Look again, because a VM gains tables as it touches memory."""
        self.tables = {page for vm in self._vms for page in kvm.tables(vm).pages}
        self._mark(((page, PAGE) for page in self.tables), "table")

    def __call__(self, address: int) -> str:
        return OWNERS[self._pages[address // PAGE]]

    def count(self, flips: Iterable[Flip]) -> dict[str, int]:
        found = [self(flip.address) for flip in flips]
        return {owner: found.count(owner) for owner in OWNERS}

    def rows(self, row_bytes: int) -> list[str]:
        """For each row by address, who has most of it."""
        step = row_bytes // PAGE
        rows = (self._pages[i : i + step] for i in range(0, len(self._pages), step))
        return [OWNERS[max(range(len(OWNERS)), key=row.count)] for row in rows]

    def _mark(self, extents: Iterable[Extent], owner: str) -> None:
        for start, length in extents:
            pages = length // PAGE
            self._pages[start // PAGE : start // PAGE + pages] = [OWNERS.index(owner)] * pages


Survey = Callable[[], Owners]  # looks at the host when it is called


def _resident_pages(guest: Guest) -> Iterator[Extent]:
    """An ordinary VM's RAM, from QEMU's page tables."""
    process, size = f"/proc/{guest.pid}", guest.system.memory
    for line in guest.host.get(f"{process}/maps").decode().splitlines():
        span, access = line.split()[:2]
        start, end = (int(address, 16) for address in span.split("-"))
        if end - start == size and access.startswith("rw"):
            break
    else:
        raise LabError(f"{guest.name}: QEMU has no one mapping of {size} bytes of RAM")
    for frame in kvm.resident_frames(guest, start, size):
        yield frame, PAGE
