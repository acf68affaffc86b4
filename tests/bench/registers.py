# SPDX-License-Identifier: GPL-2.0-or-later
"""How long it takes from a dump of a large host to its map, as every start of a VM does it.

Run it after scripts/build. The hosts have 1.5 TiB or more. It fails if one takes 2 seconds of
CPU time, which unlike the time on the clock does not depend on what else the machine does.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from dumps import GIB, ZEN3, epyc, xeon

ZEBRAM = Path(__file__).resolve().parents[2] / "build/bin/zebram"
ROUNDS = 3
MOST_SECONDS = 2
HOSTS = {
    "Genoa, 2 sockets, NPS1": epyc(sockets=2, row_bits=17),
    "Genoa, 2 sockets, NPS4": epyc(sockets=2, nps=4, row_bits=17),
    "Milan, 2 sockets, 2 TiB": epyc(ZEN3, sockets=2, channels=8, ranks=4, row_bits=18),
    "Cascade Lake, 2 sockets": xeon(sockets=2, dimms=2, row_bits=18, width=4),
    "Cascade Lake, 4 sockets": xeon(sockets=4, row_bits=18, width=4),
}


def measure(folder: Path) -> tuple[float, float, int]:
    """Seconds, CPU seconds and peak MiB to load the map and work out its identity."""
    config = folder / "host.conf"
    config.write_text(f"version = 1\nmap = {folder}/registers.json\npool-size = {GIB}\n")
    start = time.monotonic()
    command = [str(ZEBRAM), "pool", "config", "--config", str(config)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit("the map was refused")
    return time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss >> 10


def main() -> None:
    print(f"{'HOST':26} SECONDS     CPU   MIB")
    slowest = 0.0
    with tempfile.TemporaryDirectory() as folder:
        for name, dump in HOSTS.items():
            dump.save(Path(folder))
            seconds, cpu, mib = min(measure(Path(folder)) for _ in range(ROUNDS))
            slowest = max(slowest, cpu)
            print(f"{name:26} {seconds:7.2f} {cpu:7.2f} {mib:5}")
    if slowest >= MOST_SECONDS:
        sys.exit(f"a map took {MOST_SECONDS} seconds or more")


if __name__ == "__main__":
    main()
