# SPDX-License-Identifier: GPL-2.0-or-later
"""A guest that takes part in an experiment, and the test data that it holds."""

from dataclasses import dataclass
from typing import NamedTuple

from ..boot import System
from ..dram import Dram, Extent
from ..guard import guard_extents
from ..guest import Guest
from ..hammerer import AS_NOBODY, PROGRAM, Hammerer
from ..host import Host
from ..project import DATA
from ..tools import KIB, MIB
from .owners import Owners

MEMORY = 128 * MIB
DATA_MIB = 24
DISK_PROGRAM = f"{PROGRAM}-disk /dev/zebram0"
MEMORY_WINDOW = DATA / "memory-window"

_DISK = "/sys/block/zebram0"
_LONG_WAIT = 600
_SMALLEST_ROW = 64 * KIB


@dataclass(frozen=True)
class Protection:
    policy: str
    guard_rows: int = 0

    @property
    def name(self) -> str:
        return self.policy + (str(self.guard_rows) if self.guard_rows > 1 else "")


NONE, FENCED = Protection("none"), Protection("fenced")
ZEBRA, ZEBRA2 = Protection("zebra", 1), Protection("zebra", 2)
PROTECTIONS = {protection.name: protection for protection in (NONE, FENCED, ZEBRA, ZEBRA2)}


class Damage(NamedTuple):
    repaired: int = 0
    lost: int = 0
    wrong: int = 0


class Subject(Guest):
    def __init__(self, host: Host, dram: Dram, name: str, protection: Protection) -> None:
        system = System(kernel=host.options.kernel, memory=MEMORY, modules=[MEMORY_WINDOW])
        super().__init__(host, name, system)
        self.dram = dram
        self.protection = protection
        self.swap_rows: list[Extent] = []
        self._swap_pages = ""
        self._repaired = 0
        self._owners: Owners | None = None
        self.unconfine()
        if protection != NONE:
            rows = f"--guard-rows {protection.guard_rows}" if protection.guard_rows else ""
            self.harden(f"--policy {protection.policy} {rows}")

    def hold_data(self) -> None:
        """Start the unprivileged program, without waiting for it to fill its memory."""
        self.program = Hammerer(self, self.dram, str(DATA_MIB), AS_NOBODY)

    def fill_swap(self) -> None:
        """As a plain disk, which is read back far sooner than swap is under emulation."""
        self.run("zebram-swap enable --no-swapon")
        self.swap_rows = guard_extents(self)
        self._write_swap()

    def rebuild_swap(self, pages: int, **parameters: int) -> None:
        """Bind the driver by hand, with parameters that zebram-swap would never give it."""
        settings = "".join(
            f"echo {value} >/sys/module/zebram_swap/parameters/{name}; "
            for name, value in parameters.items()
        )
        self.run(
            f"set -e; device=$(basename $(readlink {_DISK}/device)); "
            "cd /sys/bus/pci/drivers/zebram-swap; "
            f"echo $device >unbind; {settings} echo $device >bind"
        )
        self._swap_pages, self._repaired = str(pages), 0
        self._write_swap()

    def check_swap(self) -> Damage:
        """Repairs count since the last check, because the scrubber may have come first."""
        found = self.json(f"{DISK_PROGRAM} check {self._swap_pages}", _LONG_WAIT)
        before, self._repaired = self._repaired, int(self.get(f"{_DISK}/zebram/repaired"))
        return Damage(self._repaired - before, found["lost"], found["wrong"])

    def owners(self, victim: Guest) -> Owners:
        """A domain's pages are fixed, but an ordinary VM gains some with each first touch."""
        if not self._owners or self.protection == NONE:
            self._owners = Owners(self, [victim])
        return self._owners

    def kernel_hammerer(self, guard: bool) -> Hammerer:
        """Reaches all of the guest's RAM but the legacy first MiB, or all of its guard rows."""
        self.run("modprobe memory-window")
        start, length = MIB, MEMORY - MIB
        if guard:
            bar = self.get(f"{_DISK}/device/resource").splitlines()[2]
            start, length = int(bar.split()[0], 16), sum(size for _, size in self.swap_rows)
        hammerer = Hammerer(self, self.dram, f"/dev/memory-window {start} {length}")
        hammerer.locate(_SMALLEST_ROW)
        return hammerer

    def _write_swap(self) -> None:
        drain = f"echo 1 >{_DISK}/zebram/drain_cache"
        self.run(f"{DISK_PROGRAM} fill {self._swap_pages} && {drain}", _LONG_WAIT)
