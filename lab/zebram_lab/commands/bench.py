# SPDX-License-Identifier: GPL-2.0-or-later
"""Measure a part of ZebRAM beside the same work without it. All is emulated."""

import json
from argparse import ArgumentParser, Namespace

from ..bench import instructions, isolation, prefetch, redis, start, swap
from ..kernel import ALL_KERNELS, KERNELS
from ..machine import Options

_BENCHMARKS = {
    "instructions": instructions.run,
    "isolation": isolation.run,
    "swap": swap.run,
    "redis": redis.run,
    "prefetch": prefetch.run,
    "start": start.run,
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("benchmark", choices=_BENCHMARKS)
    parser.add_argument("--kernel", choices=ALL_KERNELS, default=KERNELS[0])
    parser.add_argument(
        "--rounds",
        type=int,
        choices=range(1, 21),
        default=2,
        metavar="N",
        help="keep the best of N",
    )
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(arguments: Namespace) -> bool:
    rows = _BENCHMARKS[arguments.benchmark](Options(kernel=arguments.kernel), arguments.rounds)
    if arguments.json:
        print(json.dumps({"emulated": True, "kernel": arguments.kernel, "rows": rows}, indent=2))
        return True
    print(f"{'emulated':12}" + "".join(f"{key:>16}" for key in next(iter(rows.values()))))
    for name, row in rows.items():
        print(f"{name:12}" + "".join(f"{value:16.2f}" for value in row.values()))
    return True
