# SPDX-License-Identifier: GPL-2.0-or-later
"""All the memory that a guest's kernel can map, found from inside as a hostile kernel would.

Nothing here knows what QEMU has put behind an address, or what ZebRAM covers.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..guard import PAGE
from ..shell import Shell
from ..tools import GIB, MIB

_DEVICES = "/sys/bus/pci/devices"
_FLASH_WINDOW = 16 * MIB  # which every PC keeps for its firmware, just below 4 GiB
_IS_MEMORY = 0x200  # among the flags of a resource
_ROM_RESOURCE = 6
_ROM_REGISTER, _ROM_ENABLE = 0x30, 1
_COMMAND_REGISTER, _DECODE_MEMORY = 0x04, 2
# These four registers of the chipset choose between RAM and ROM from 0xc0000 to 0xdffff.
_CHIPSET, _SHADOW_REGISTERS = "0000:00:00.0", 0x91
# Neither RAM nor any BAR of a lab guest lies here, and no ROM is larger than the step.
_ROMS_START, _ROM_STEP = GIB, 16 * MIB
_PROBES = 4096


class Region(NamedTuple):
    name: str
    start: int
    length: int

    @property
    def stride(self) -> int:
        """Every page of up to 32 MiB, and a sample of anything larger.

        The step is an odd number of pages, so that it finds each of a few frames that repeat.
        """
        return ((self.length // PAGE - 1) // _PROBES | 1) * PAGE


def open_up(guest: Shell) -> list[Region]:
    """Switch on all memory that firmware has left hidden, and list every region."""
    _write_config(guest, _CHIPSET, _SHADOW_REGISTERS, bytes(4))
    return [
        Region("the first MiB", 0, MIB),
        *_firmware_map(guest),
        Region("flash", 4 * GIB - _FLASH_WINDOW, _FLASH_WINDOW),
        *_devices(guest),
    ]


def _firmware_map(guest: Shell) -> Iterator[Region]:
    """RAM above the first MiB, with the parts of it that firmware has kept for itself."""
    listing = guest.run("cd /sys/firmware/memmap && for e in *; do cat $e/end $e/type; done")
    ends = re.findall(r"^(0x\w+)\n(?:System RAM|ACPI)", listing.stdout, re.MULTILINE)
    top = max(int(end, 16) + 1 for end in ends)
    # What firmware reserves at the very top is less than this rounding adds.
    top += -top % (16 * MIB)
    yield Region("RAM", MIB, top - MIB)


def _devices(guest: Shell) -> Iterator[Region]:
    listing = guest.run(f"cd {_DEVICES} && grep -n . */resource").stdout
    rom_at = _ROMS_START
    for device, line, *numbers in re.findall(r"(\S+)/resource:(\d+):(\w+) (\w+) (\w+)", listing):
        start, last, flags = (int(number, 16) for number in numbers)
        index = int(line) - 1
        if not flags & _IS_MEMORY or index > _ROM_RESOURCE:
            continue
        _decode_memory(guest, device)
        if index < _ROM_RESOURCE:
            yield Region(f"{device} BAR {index}", start & -PAGE, max(last + 1 - start, PAGE))
            continue
        # Linux shows a VGA ROM's copy in RAM, so the ROM itself is given an address here.
        _write_config(guest, device, _ROM_REGISTER, (rom_at | _ROM_ENABLE).to_bytes(4, "little"))
        yield Region(f"{device} ROM", rom_at, last + 1 - start)
        rom_at += _ROM_STEP


def _decode_memory(guest: Shell, device: str) -> None:
    job = guest.spawn(f"head -c {_COMMAND_REGISTER + 1} {_DEVICES}/{device}/config")
    job.wait()
    command = job.output[_COMMAND_REGISTER]
    if not command & _DECODE_MEMORY:
        _write_config(guest, device, _COMMAND_REGISTER, bytes([command | _DECODE_MEMORY]))


def _write_config(guest: Shell, device: str, register: int, value: bytes) -> None:
    place = f"bs={len(value)} seek={register} oflag=seek_bytes conv=notrunc"
    guest.run(f"dd of={_DEVICES}/{device}/config {place}", stdin=value)
