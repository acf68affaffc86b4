# SPDX-License-Identifier: GPL-2.0-or-later
"""The instructions that the swap device runs for each page, beside zram's.

Emulated time says little about a driver, since TCG is slow at AES and vectors. With `-icount`, a
guest's clock advances one nanosecond for each instruction instead. So the time that the kernel's
tracer reports for a function is the number of instructions in it and in all that it calls.
"""

import random
import re
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from .. import project
from ..machine import Machine, Options
from ..tools import MIB, LabError, call, progress
from .guest import guest_with_guard

_PAGE = 4096
_PAGES = 512
_TRACING = "/sys/kernel/tracing"
_HEAP = """import ast, glob, os
trees = [ast.parse(open(f).read()) for f in sorted(glob.glob("/usr/lib/python3*/*.py"))]
os._exit(0)"""

# Each part's disk and functions. One part is traced at a time, so none includes another's tracing.
_PARTS = {
    "zram": ("/dev/zram0", "zram_submit_bio"),
    "zebram": ("/dev/zebram0", "zsd_submit_bio"),
    "lz4": ("/dev/zebram0", "zint_backend_compress zint_backend_decompress"),
    "cipher": ("/dev/zebram0", "zint_backend_encrypt zint_backend_decrypt"),
    "parity": ("/dev/zebram0", "rs_encode"),
}


def _heap_pages() -> bytes:
    """An even sample of a Python process's memory."""
    bench = project.install_root() / "usr/bin/zebram-bench"
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch) / "heap"
        python = ("env", "PYTHONHASHSEED=0", sys.executable)
        call(str(bench), "capture", "--pages", file, "--", *python, "-c", _HEAP)
        heap = file.read_bytes()
    starts = (len(heap) // _PAGE * number // _PAGES * _PAGE for number in range(_PAGES))
    return b"".join(heap[start : start + _PAGE] for start in starts)


def _calls(guest: Machine, command: str) -> list[float]:
    """The instructions in each call that is traced while `command` runs."""
    script = f"cd {_TRACING} && echo >trace && {command} && cat trace"
    return [
        float(us) * 1000 for us in re.findall(r"([\d.]+) us +\|", guest.run(script, 300).stdout)
    ]


def _trace(guest: Machine, disk: str, functions: str) -> dict[str, list[float]]:
    guest.run(f"blkdiscard -f {disk} && echo {functions} >{_TRACING}/set_ftrace_filter", 300)
    write = f"dd if=/run/pages of={disk} bs=4K oflag=direct"
    read = (
        f"dd if={disk} bs=4K count={_PAGES} iflag=direct of=/run/back && cmp /run/pages /run/back"
    )
    return {"write": _calls(guest, write), "read": _calls(guest, read)}


def _prepare(guest: Machine) -> None:
    # With a cache of one page, every write evicts a page and every read misses.
    guest.run("zebram-swap enable --no-swapon --cache-size 4K --scrub-seconds 0", 300)
    guest.run("modprobe zram && cd /sys/block/zram0 && echo lz4 >comp_algorithm", 300)
    guest.run("echo 16M >/sys/block/zram0/disksize")
    guest.run(f"mount -t tracefs none {_TRACING}")
    # The filter comes first, or the tracer would patch every function of the kernel.
    guest.run(f"echo zint_record_size >{_TRACING}/set_ftrace_filter", 300)
    guest.run(f"echo function_graph >{_TRACING}/current_tracer", 300)


def _tracer_cost(guest: Machine) -> float:
    """What the tracer adds to a call, as seen in a function of a dozen instructions."""
    return min(_calls(guest, "dd if=/dev/urandom of=/dev/zebram0 bs=4K count=8 oflag=direct"))


def _count(guest: Machine, tracer_cost: float) -> dict[str, dict[str, float]]:
    rows: dict[str, dict[str, float]] = {"write": {}, "read": {}}
    for part, (disk, functions) in _PARTS.items():
        for direction, calls in _trace(guest, disk, functions).items():
            if part in ("zram", "zebram") and len(calls) != _PAGES:
                raise LabError(f"{functions}: traced {len(calls)} calls for {_PAGES} pages")
            rows[direction][part] = sum(count - tracer_cost for count in calls) / _PAGES
    for row in rows.values():
        row["rest"] = row["zebram"] - row["lz4"] - row["cipher"] - row["parity"]
        row["ratio"] = row["zebram"] / row["zram"]
    return rows


def run(options: Options, rounds: int) -> dict[str, dict[str, float]]:
    """Instructions for each page of a heap and of noise. Counts hardly vary, so one round does."""
    samples = {"heap": _heap_pages(), "noise": random.Random(1).randbytes(_PAGES * _PAGE)}
    rows = {}
    with guest_with_guard(replace(options, qemu_args=("-icount", "shift=0")), 32 * MIB) as guest:
        _prepare(guest)
        tracer_cost = _tracer_cost(guest)
        for name, pages in samples.items():
            progress(f"counting with pages of {name}")
            guest.put(pages, "/run/pages")
            for direction, row in _count(guest, tracer_cost).items():
                rows[f"{name}-{direction}"] = row
    return rows
