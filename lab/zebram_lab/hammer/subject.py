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
from .reach import Region

MEMORY = 128 * MIB
FIRMWARES = ("seabios", "ovmf")
DATA_MIB = 24
DISK_PROGRAM = f"{PROGRAM}-disk /dev/zebram0"
MEMORY_WINDOW = DATA / "memory-window"

_DISK = "/sys/block/zebram0"
_LONG_WAIT = 600
_SMALLEST_ROW = 64 * KIB
_LOW_RAM = 640 * KIB
_OVMF_MEMORY = 224 * MIB  # the firmware holds the kernel and the initramfs several times over
_REQUIRE_COVER = "/sys/module/zebram/parameters/require_cover"

# Both have an option ROM, and the first has video RAM. No driver in the guest uses either.
_DEVICES = """
<video><model type='vga'/><address type='pci' bus='0' slot='0x01'/></video>
<interface type='user'>
  <model type='virtio'/><link state='down'/><address type='pci' bus='0' slot='0x13'/>
</interface>
"""
_NO_PRELOAD = """
<commandline xmlns='http://libvirt.org/schemas/domain/qemu/1.0'>
  <env name='LD_PRELOAD' value=''/>
</commandline>
"""


@dataclass(frozen=True)
class Protection:
    policy: str
    guard_rows: int = 0
    covered: bool = True  # otherwise firmware, video RAM and tables are ordinary host memory

    @property
    def name(self) -> str:
        if self.policy != "none" and not self.covered:
            return "uncovered"
        return self.policy + (str(self.guard_rows) if self.guard_rows > 1 else "")


NONE, FENCED = Protection("none", covered=False), Protection("fenced")
ZEBRA, ZEBRA2 = Protection("zebra", 1), Protection("zebra", 2)
UNCOVERED = Protection("zebra", 1, covered=False)
PROTECTIONS = {each.name: each for each in (NONE, FENCED, ZEBRA, ZEBRA2, UNCOVERED)}


class Damage(NamedTuple):
    repaired: int = 0
    lost: int = 0
    wrong: int = 0


def add_devices(guest: Guest) -> None:
    """Give a guest the memory besides RAM that an ordinary VM has."""
    guest.xml = guest.xml.replace("</devices>", f"{_DEVICES}</devices>")


def window_hammerer(guest: Guest, dram: Dram, region: Region) -> Hammerer:
    """Has the reach of the guest's kernel. The guest needs the module MEMORY_WINDOW."""
    load = "[ -e /dev/memory-window ] || modprobe memory-window; exec"
    return Hammerer(guest, dram, f"/dev/memory-window {region.start} {region.length}", load)


class Subject(Guest):
    """With a `firmware`, it is an attacker, and has a VGA device and a NIC."""

    def __init__(
        self, host: Host, dram: Dram, name: str, protection: Protection, firmware: str = ""
    ) -> None:
        uefi = firmware == "ovmf"
        system = System(
            kernel=host.options.kernel,
            packages=host.options.packages,
            memory=_OVMF_MEMORY if uefi else MEMORY,
            modules=[MEMORY_WINDOW],
        )
        super().__init__(host, name, system, uefi)
        self.dram = dram
        self.protection = protection
        self.swap_rows: list[Extent] = []
        self._swap_pages = ""
        self._repaired = 0
        self._owners: Owners | None = None
        self.unconfine()
        if firmware:
            add_devices(self)
        if protection == UNCOVERED:
            self.xml = self.xml.replace("</domain>", f"{_NO_PRELOAD}</domain>")
            self.harden("--allow-uncovered")
        elif protection != NONE:
            rows = f"--guard-rows {protection.guard_rows}" if protection.guard_rows else ""
            self.harden(f"--policy {protection.policy} {rows}")

    def start(self) -> None:
        """The module refuses a QEMU without the cover, unless it is told not to."""
        if self.protection != UNCOVERED:
            super().start()
            return
        self.host.run(f"echo 0 >{_REQUIRE_COVER}")
        try:
            super().start()
        finally:
            if self.host.running:
                self.host.run(f"echo 1 >{_REQUIRE_COVER}")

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
        if self._owners and self.protection.covered:
            self._owners.find_tables()
        else:
            self._owners = Owners(self, [victim])
        return self._owners

    def kernel_regions(self, ram: bool) -> list[Region]:
        """Its guard rows if it swaps, and with `ram` all of its RAM around the legacy hole."""
        regions = []
        if ram:
            regions += [Region("low", 0, _LOW_RAM), Region("high", MIB, self.system.memory - MIB)]
        if self.swap_rows:
            bar = self.get(f"{_DISK}/device/resource").splitlines()[2]
            length = sum(size for _, size in self.swap_rows)
            regions.append(Region("guard", int(bar.split()[0], 16), length))
        return regions

    def kernel_hammerer(self, region: Region) -> Hammerer:
        hammerer = window_hammerer(self, self.dram, region)
        hammerer.locate(_SMALLEST_ROW)
        return hammerer

    def _write_swap(self) -> None:
        drain = f"echo 1 >{_DISK}/zebram/drain_cache"
        self.run(f"{DISK_PROGRAM} fill {self._swap_pages} && {drain}", _LONG_WAIT)
