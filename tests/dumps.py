# SPDX-License-Identifier: GPL-2.0-or-later
"""Register dumps of made-up servers, as their firmware would set the memory controllers up."""

import json
from collections import defaultdict

MIB, GIB = 1 << 20, 1 << 30
UNIT = 256 * MIB
# The CPU's family and model, and the version of its Data Fabric.
ZEN2, ZEN3, ZEN4, ZEN5 = (0x17, 0x31, 0), (0x19, 1, 0), (0x19, 0x11, 0x400), (0x1A, 2, 0x405)
DDR4_MODES = {1: 0, 2: 0xC, 4: 0xD, 8: 0xE}
DDR5_MODES = {1: 0, 2: 0x10, 3: 0x13, 4: 0x11, 5: 0x16, 6: 0x14, 8: 0x12, 10: 0x17, 12: 0x15}
UNBUFFERED_X8, REGISTERED_X8, REGISTERED_X4 = 0x01, 0x10, 0x50
XEON_CHANNELS = ["0a.0", "0a.4", "0b.0", "0c.0", "0c.4", "0d.0"]


class Dump:
    """dump[section, unit, address] is a register."""

    def __init__(self, vendor, family, model):
        self.cpu = {"vendor": vendor, "family": family, "model": model}
        self.registers = defaultdict(int)

    def __getitem__(self, key):
        return self.registers[key]

    def __setitem__(self, key, value):
        self.registers[key] = value

    def flipped(self, bits, *keys):
        for key in keys:
            self[key] ^= bits
        return self

    def text(self):
        tree = {"format": "register-dump-1", "origin": "constructed", "cpu": self.cpu}
        for (section, unit, address), value in self.registers.items():
            if value:
                tree.setdefault(section, {}).setdefault(unit, {})[hex(address)] = hex(value)
        return json.dumps(tree)

    def save(self, folder):
        (folder / "registers.json").write_text(self.text())
        return folder / "registers.json"


def umc(channel, register, node=0):
    return "smn", str(node), 0x50000 + channel * MIB + register


def log2(number):
    return number.bit_length() - 1


def _fill_channel(dump, node, channel, ddr5, ranks, row_bits, dimm):
    """The ranks take turns at the bits just below the row."""
    select_bit = 18 if ddr5 else 17
    row_start = select_bit + log2(ranks)
    mask = (1 << row_start + row_bits) - 1 & ~(ranks - 1 << select_bit)
    for rank in range(ranks):
        layout = 4 * (rank if ddr5 else rank // 2)
        dump[umc(channel, 4 * rank, node)] = rank << select_bit >> 8 | 1
        dump[umc(channel, 0x20 + layout, node)] = mask >> 8 & ~1
        dump[umc(channel, (0x40 if ddr5 else 0x30) + layout, node)] = row_bits - 10 << 8
        dump[umc(channel, (0x50 if ddr5 else 0x40) + layout, node)] = row_start - 12 << 24
        dump[umc(channel, (0x90 if ddr5 else 0x80) + rank // 2 * 4, node)] = dimm
    dump[umc(channel, 0x100, node)] = 1 << 31 | ddr5


def _add_rule(dump, node, channel, version, index, span, ways, offset):
    first, last, has_hole = span[0] // UNIT, span[1] // UNIT - 1, span[0] < 4 * GIB < span[1]
    if version:
        unit, at = f"{node}/{channel}/7", (0xE00 if version == 0x400 else 0x200) + 16 * index
        words = first, last, has_hole << 1 | 1, DDR5_MODES[ways] << 4
        dump["df", unit, 0x140] = offset and offset // UNIT << 1 | 1
    else:
        unit, at = f"{node}/{channel}/0", 0x110 + 8 * index
        words = first << 12 | DDR4_MODES[ways] << 2 | has_hole << 1 | 1, last << 12
        dump["df", unit, 0x1B4] = offset and offset // UNIT << 12 | 1
    for number, word in enumerate(words):
        dump["df", unit, at + 4 * number] = word


def epyc(
    zen=ZEN4,
    *,
    sockets=1,
    channels=12,
    nps=1,
    ranks=2,
    row_bits=16,
    dimm=REGISTERED_X4,
    hole=2 * GIB,
):
    family, model, version = zen
    dump, ways, start = Dump("AuthenticAMD", family, model), channels // nps, 0
    size = ways * ranks << row_bits + (18 if version else 17)
    for node in range(sockets):
        device = f"0000:00:{0x18 + node:x}."
        for function in range(8):
            dump["pci", f"{device}{function}", 0] = 0xFF001022 + (function << 16)
        dump["pci", f"{device}0", 0x40] = version << 16
        dump["pci", f"{device}1", 0x208] = 0 if version else 0x1F
        dump["pci", f"{device}{7 if version else 0}", 0x104] = hole | 1
        for first in range(0, channels, ways):
            end = start + size + (4 * GIB - hole if start <= hole < start + size else 0)
            spans = [(start, end)]
            if start < 1012 * GIB < end:
                # A rule's offset counts whole units, so a little of the gap is lost.
                below = -((start - 1012 * GIB) // (ways * UNIT)) * ways * UNIT
                spans = [(start, start + below), (1024 * GIB, 1024 * GIB + size - below)]
            for channel in range(first, first + ways):
                dump["df", f"{node}/{channel}/0", 0x44] = 0x1000044
                _fill_channel(dump, node, channel, bool(version), ranks, row_bits, dimm)
                _add_rule(dump, node, channel, version, 0, spans[0], ways, 0)
                if spans[1:]:
                    _add_rule(dump, node, channel, version, 1, spans[1], ways, below // ways)
            start = spans[-1][1]
    dump["msr", "0", 0xC001001A] = min(hole, start)
    dump["msr", "0", 0xC001001D] = start if start > 4 * GIB else 0
    return dump


def xeon_channel(channel, register, socket=0):
    return "pci", f"0000:{0x40 * socket + 0x20:02x}:{XEON_CHANNELS[channel]}", register


def xeon(*, sockets=1, dimms=1, ranks=2, row_bits=16, width=8, hole=2 * GIB):
    """Six channels in each socket. Its addresses count blocks of 64 MiB."""
    dump, block = Dump("GenuineIntel", 6, 0x55), 64 * MIB
    channel_bytes, skipped = dimms * ranks << row_bits + 17, 4 * GIB - hole
    ends = [(socket + 1) * 6 * channel_bytes + skipped for socket in range(sockets)]
    for socket in range(sockets):
        bus = 0x40 * socket
        dump["pci", f"0000:{bus:02x}:08.2", 0] = 0x20168086
        dump["pci", f"0000:{bus:02x}:08.2", 0xCC] = bus + 0x20 << 16 | bus + 0x10 << 8 | bus
        limits, sad = (f"0000:{bus + 0x10:02x}:{place}" for place in ("05.0", "1d.0"))
        dump["pci", limits, 0], dump["pci", sad, 0] = 0x20348086, 0x20548086
        dump["pci", limits, 0xD0] = hole - block
        dump["pci", limits, 0xD8], dump["pci", limits, 0xD4] = divmod(ends[-1] - block, 4 * GIB)
        for owner, end in enumerate(ends):
            dump["pci", sad, 0x60 + 8 * owner] = end // block - 1 << 7 | 1
            dump["pci", sad, 0x64 + 8 * owner] = 0x11111111 * (8 if owner == socket else owner)
        # Each rule's start, end and offset.
        rules = [(0, hole, 0), (4 * GIB, ends[0], skipped)]
        if socket:
            rules = [(ends[socket - 1], ends[socket], ends[socket - 1])]
        for channel in range(6):
            words = {0: 0x20408086 + (channel % 3 * 4 << 16)}
            words[0x108] = 1 << 31 | log2(dimms * ranks) << 28 | (channel_bytes >> 29) - 1 << 1
            for way in range(dimms * ranks):
                slot, rank = divmod(way, ranks)
                words[0x120 + 16 * way] = 4 * slot + rank << 16
                words[0x80 + 4 * slot] = (
                    1 << 15 | log2(ranks) << 12 | log2(width // 4) << 8 | row_bits - 12 << 2
                )
            for number, (start, end, offset) in enumerate(rules):
                words[0x90 + 4 * number] = offset // block << 4
                if channel % 3 == 0:
                    words[0x850 + 4 * number] = start // block << 12
                    words[0x880 + 4 * number] = end // block - 1 << 12 | 0x600
            for register, value in words.items():
                dump[xeon_channel(channel, register, socket)] = value
    return dump
