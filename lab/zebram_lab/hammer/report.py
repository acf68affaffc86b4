# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs as a table and as JSON."""

from .matrix import Run
from .owners import OWNERS

_LINE = "{:10}{:14}{:>12}" + "{:>6}{:>6}{:>6}{:>9}{:>6}{:>6}" + "{:>10}{:>5}{:>6}  {}"
HEADING = "\n".join(
    (
        f"{'':38}{' flips in ':-^37}  {' the guest read ':-^19}",
        _LINE.format(
            "policy", "pattern", "activations", *OWNERS, "repaired", "lost", "wrong", "verdict"
        ),
    )
)


def table_line(run: Run) -> str:
    numbers = (f"{run.activations:,}", *run.flips.values(), *run.damage)
    return _LINE.format(run.protection.name, run.pattern, *numbers, run.verdict)


def as_json(run: Run) -> dict[str, object]:
    return {
        "policy": run.protection.policy,
        "guard_rows": run.protection.guard_rows,
        "covered": run.protection.covered,
        "pattern": run.pattern,
        "activations": run.activations,
        "flips": run.flips,
        **run.damage._asdict(),
        "victim_wrong": run.victim_wrong,
        "verdict": run.verdict,
        "promised": sorted(run.promise),
        "peak": run.peak,
        "threshold": run.dram.threshold,
        "reach": len(run.dram.weights),
        "seconds": round(run.seconds, 1),
    }
