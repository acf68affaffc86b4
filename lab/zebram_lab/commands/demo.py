# SPDX-License-Identifier: GPL-2.0-or-later
"""Hammer in an ordinary VM, then in a hardened one with data in its swap, and read it all back."""

import json
import time
from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from ..demo import Demo, Step
from ..dram import DramOptions
from ..hammer.matrix import modelled_host
from ..hammer.report import HEADING, as_json, table_line
from ..host import DEFAULT_MAP
from ..kernel import ALL_KERNELS, KERNELS

_POOL = "768M"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--kernel", choices=ALL_KERNELS, default=KERNELS[0])
    parser.add_argument("--seed", type=int, default=1, help="chooses the weak cells")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(arguments: Namespace) -> bool:
    steps = []
    options = DramOptions(seed=arguments.seed % 2**64)
    with modelled_host(arguments.kernel, options, DEFAULT_MAP, _POOL) as (host, dram):
        demo = Demo(host, dram)
        try:
            for step in demo.steps():
                steps.append(step)
                if not arguments.json:
                    _print_step(step)
        finally:
            demo.guest.check()  # also fetches its console log
        seconds = round(time.monotonic() - host.started)
    passed = all(step.true for step in steps)
    if arguments.json:
        report = {"emulated": True, "passed": passed, "seconds": seconds, "seed": arguments.seed}
        found = {"steps": list(map(asdict, steps)), "runs": list(map(as_json, demo.runs))}
        print(json.dumps({**report, **found}, indent=2))
    elif passed:
        print("", HEADING, *map(table_line, demo.runs), sep="\n")
        print(f"\nEvery step held, in {seconds} s. The host and its DRAM were emulated.")
    else:
        print(f"\nThe demo failed. Console logs:\n  {host.log}\n  {demo.guest.log}")
    return passed


def _print_step(step: Step) -> None:
    head = f"{'ok' if step.true else 'FAILED':7}{step.name:22}"
    print(head + step.seen.replace("\n", "\n" + " " * len(head)), flush=True)
