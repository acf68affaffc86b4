# SPDX-License-Identifier: GPL-2.0-or-later
"""What the tests of QEMU without libvirt have in common."""

import struct
from contextlib import contextmanager

from zebram_lab import MIB

COVER = "libzebram-cover.so"
COVERED = f"env LD_PRELOAD={COVER}"
IDLE = "-nodefaults -display none -S -monitor stdio -name done"
HUGE = 2 * MIB


def ask(job, command):
    """What the monitor of an IDLE QEMU prints for a command."""
    job.write(f"{command}\ninfo name\n")
    lines = []
    while (line := job.read_line()).strip() != "done":
        lines.append(line)
    return "\n".join(lines)


@contextmanager
def running(machine, command):
    job = machine.spawn(f"exec {command}")
    try:
        yield job
    finally:
        job.kill()
        job.wait(check=False)


@contextmanager
def idle_qemu(machine, arguments, prefix=COVERED):
    """A QEMU that has built its machine, and waits at its monitor."""
    with running(machine, f"{prefix} qemu-system-x86_64 {IDLE} {arguments}") as job:
        ask(job, "")
        yield job


def toucher(end):
    """A multiboot kernel that writes its own address to each 2 MiB from the second to `end`.

    It then prints a newline on the debug console, and halts.
    """
    magic, flags, base = 0x1BADB002, 1 << 16, MIB
    header = struct.pack("<8I", magic, flags, -(magic + flags) % 2**32, base, base, 0, 0, base + 32)
    return b"".join(
        [
            header,
            struct.pack("<BI", 0xBF, HUGE),  # mov edi, HUGE
            b"\x89\x3f",  # again: mov [edi], edi
            struct.pack("<HI", 0xC781, HUGE),  # add edi, HUGE
            struct.pack("<HI", 0xFF81, end),  # cmp edi, end
            b"\x72\xf0",  # jb again
            b"\xb0\x0a\xe6\xe9",  # a newline to the debug console
            b"\xf4\xeb\xfd",  # halt for good
        ]
    )
