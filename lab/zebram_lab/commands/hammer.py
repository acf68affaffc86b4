# SPDX-License-Identifier: GPL-2.0-or-later
"""Hammer from a guest, with and without ZebRAM, and count whose bits flip in modelled DRAM."""

import json
import sys
import time
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path

from ..dram import MAX_REACH, DramOptions, map_facts
from ..hammer import picture, report
from ..hammer.chips import PRESETS, read_flip_table
from ..hammer.matrix import Matrix, Run, modelled_host
from ..hammer.subject import FIRMWARES, PROTECTIONS
from ..hammer.trials import TRIALS, Trial, program_trial
from ..host import DEFAULT_MAP, Host, HostOptions
from ..kernel import ALL_KERNELS, KERNELS
from ..tools import LabError, call, progress


def _between(least: int, most: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not least <= int(text) <= most:
            raise ArgumentTypeError(f"{text} is not from {least} to {most}")
        return int(text)

    return number


def _weights(text: str) -> list[float]:
    try:
        weights = [float(word) for word in text.split(",")]
    except ValueError:
        weights = []
    if not 0 < len(weights) <= MAX_REACH or not all(0.0001 <= w <= 1 for w in weights):
        raise ArgumentTypeError(f"give up to {MAX_REACH} numbers from 0.0001 to 1, such as 1,0.1")
    return weights


def _map(spec: str) -> str:
    """The emulated board moves no memory."""
    spec += "" if "board=" in spec else ",board=flat"
    try:
        size = map_facts(spec)["bytes"]
    except LabError as error:
        raise ArgumentTypeError(str(error).splitlines()[-1].removeprefix("zebram: ")) from None
    if size < HostOptions().memory:
        raise ArgumentTypeError(f"{spec}: covers less than the host's 2 GiB; add row bits")
    return spec


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--policy", action="append", choices=PROTECTIONS, help="repeatable (default: all)")
    add("--pattern", action="append", choices=TRIALS, help="repeatable (default: all)")
    add("--program", type=Path, metavar="FILE", help="run this in the guest, unprivileged")
    add("--map", type=_map, default=DEFAULT_MAP, help="what the host is told")
    add("--kernel", choices=ALL_KERNELS, default=KERNELS[0])
    add("--firmware", choices=FIRMWARES, default=FIRMWARES[0], help="the hammering guest's")
    add("--picture", type=Path, metavar="FILE", help="draw every run there, as SVG")
    add("--json", action="store_true", help="print JSON")
    add = parser.add_argument_group("the DRAM model").add_argument
    add("--dram", choices=PRESETS, default="ddr4", help="a preset (default: %(default)s)")
    add("--seed", type=_between(0, 2**64 - 1), default=1, help="chooses weak cells and sites")
    add("--threshold", type=_between(1, 10**9), metavar="N", help="activations to a first flip")
    add("--weights", type=_weights, default=[1], metavar="W,...", help="by distance (default: 1)")
    add("--weak-cells", type=_between(1, 4096), default=4, metavar="N", help="in each row")
    add("--trr", type=_between(0, 32), default=0, metavar="N", help="rows that a bank can track")
    add("--flip-table", type=Path, metavar="FILE", help="measured flips, in place of single cells")
    add("--true-map", type=_map, metavar="MAP", help="what the DRAM does (default: --map)")
    add("--view", default="plain", help="its order of rows, such as mirror-ddr4+invert")


def run(arguments: Namespace) -> bool:
    chosen = [p for name, p in PROTECTIONS.items() if name in (arguments.policy or PROTECTIONS)]
    try:
        options, trials = _dram_options(arguments), _trials(arguments)
        if not any(p in trial.against for p in chosen for trial in trials.values()):
            raise LabError("--pattern: none of these applies to the policy; try --policy zebra")
        if arguments.picture:
            arguments.picture.touch()
    except (LabError, OSError) as error:
        progress(str(error))
        sys.exit(2)

    runs: list[Run] = []
    firmware = arguments.firmware
    with modelled_host(arguments.kernel, options, arguments.map, firmware=firmware) as (host, dram):
        for finished in Matrix(host, dram, arguments.map, firmware).runs(chosen, trials):
            if not arguments.json:
                print(*[] if runs else [report.HEADING], report.table_line(finished), sep="\n")
                sys.stdout.flush()
            runs.append(finished)
        versions, seconds = _versions(host), round(time.monotonic() - host.started)

    if arguments.picture:
        arguments.picture.write_text(picture.as_svg(runs))
    if arguments.json:
        model = {**asdict(options), "clusters": len(options.clusters)}
        model |= {"preset": arguments.dram, "source": PRESETS[arguments.dram].source}
        facts = {"emulated": True, "seed": options.seed, "versions": versions, "seconds": seconds}
        facts["firmware"] = firmware
        facts |= {"map": arguments.map, "model": model, "runs": list(map(report.as_json, runs))}
        print(json.dumps(facts, indent=2))
    else:
        print(f"\n{picture.as_text(runs)}\n\nEmulated, with seed {options.seed}, in {seconds} s.")
    return all(finished.passed for finished in runs)


def _dram_options(arguments: Namespace) -> DramOptions:
    preset, true_map = PRESETS[arguments.dram].options, arguments.true_map or arguments.map
    if arguments.view not in (views := map_facts(true_map)["views"]):
        raise LabError(f"--view {arguments.view}: the map allows only {', '.join(views)}")
    return replace(
        preset,
        map=true_map,
        view=arguments.view,
        seed=arguments.seed,
        threshold=arguments.threshold or preset.threshold,
        weights=arguments.weights,
        weak_cells=arguments.weak_cells,
        trr_rows=arguments.trr,
        clusters=read_flip_table(arguments.flip_table) if arguments.flip_table else (),
    )


def _trials(arguments: Namespace) -> dict[str, Trial]:
    names = arguments.pattern or (() if arguments.program else TRIALS)
    trials = {name: trial for name, trial in TRIALS.items() if name in names}
    if not arguments.program:
        return trials
    if not arguments.program.is_file():
        raise LabError(f"{arguments.program}: not a file; name a program built for Debian")
    return {"program": program_trial(arguments.program), **trials}


def _versions(host: Host) -> dict[str, str]:
    return {
        "zebram": host.run("zebram --version").stdout.strip(),
        "linux": host.boot.kernel.release,
        "libvirt": host.virsh("--version").strip(),
        "qemu": call(str(host.options.qemu), "--version").splitlines()[0],
    }
