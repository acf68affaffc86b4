# SPDX-License-Identifier: GPL-2.0-or-later
"""What the hammering guest does, and what ZebRAM promises of it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from ..dram import Dram, DramOptions, map_text
from ..guard import PAGE
from ..guest import Guest
from ..hammerer import AS_NOBODY
from ..patterns import PATTERNS, Pattern
from ..tools import LabError, progress
from .beyond_ram import hammer_mapped, hammer_walks
from .owners import Survey
from .subject import DISK_PROGRAM, FENCED, NONE, PROTECTIONS, ZEBRA, ZEBRA2, Protection, Subject

_SITES = 16
_KERNEL_SITES = 48
_SECOND_ROW_WEIGHT = 1 / 16
_FENCE_ROWS = 8
_TABLE_GUARD_ROWS = 2
_PROGRAM_SECONDS = 300

# Two neighbours of 128 lines, each transferred 8 times: all that the swap device lets through.
_SWAP_BOUND = 2 * 128 * 8
_SWAP_THRESHOLD = 2400
# Emulated reads are slow, so the window is stretched, for the driver and the model alike.
_SWAP_WINDOW_MS = 1000
_SWAP_SECONDS = 4
_SWAP_PAGES = 1024


@dataclass(frozen=True)
class Trial:
    attack: Callable[[Subject, Survey], None]
    # How the DRAM differs from the one chosen, for this trial.
    dram: Callable[[DramOptions], DramOptions] = lambda options: options
    against: tuple[Protection, ...] = (NONE, FENCED, ZEBRA, ZEBRA2)
    privileged: bool = False
    least_threshold: int = 0  # below which safe rows are promised nothing

    def promise(self, protection: Protection, dram: DramOptions, host_map: str) -> set[str]:
        """The owners in whose memory no bit may flip."""
        reach = len(dram.weights)
        true_map = map_text(dram.map) == map_text(host_map)
        if not protection.covered or not true_map or reach > _FENCE_ROWS:
            return set()
        promised = {"other_vm", "host"}
        if reach <= _TABLE_GUARD_ROWS:
            promised.add("table")
        strong = dram.threshold > self.least_threshold * sum(dram.weights)
        if strong and not self.privileged and reach <= protection.guard_rows:
            promised.add("safe")
        return promised


def _from_program(pattern: Pattern, guest: Subject, survey: Survey) -> None:
    guest.program.run(pattern, _SITES, survey())


def _from_kernel(ram: bool, guest: Subject, survey: Survey) -> None:
    """One-location, because that fits every row, the outermost included."""
    for region in guest.kernel_regions(ram):
        hammerer = guest.kernel_hammerer(region)
        hammerer.run(PATTERNS["one-location"], _KERNEL_SITES, survey())
        hammerer.stop()


def _through_swap(cache: bool, limiter: bool, guest: Subject, _: Survey) -> None:
    """A cache of one page never holds the next of three, and no CPU reaches that budget."""
    guest.rebuild_swap(
        _SWAP_PAGES,
        window_ms=_SWAP_WINDOW_MS,
        cache_bytes=0 if cache else PAGE,
        line_budget=8 if limiter else 65535,
    )
    with guest.dram.watching(guest.swap_rows):
        guest.run(f"{DISK_PROGRAM} read {_SWAP_SECONDS} 0 1 2")


def _own_program(path: Path, guest: Subject, _: Survey) -> None:
    guest.put(path.read_bytes(), "/usr/local/bin/pattern")
    guest.run("chmod 755 /usr/local/bin/pattern")
    done = guest.run(f"{AS_NOBODY} /usr/local/bin/pattern 2>&1", _PROGRAM_SECONDS, check=False)
    if done.status:
        raise LabError(f"{path}: exited with {done.status} in the guest\n{done.stdout}")
    for line in done.stdout.splitlines():
        progress(f"{path.name}: {line}")


def _reaching(distance: int, dram: DramOptions) -> DramOptions:
    further = [_SECOND_ROW_WEIGHT**d for d in range(len(dram.weights), distance)]
    return replace(dram, weights=(*dram.weights, *further))


def _weak(dram: DramOptions) -> DramOptions:
    threshold = min(dram.threshold, _SWAP_THRESHOLD)
    return replace(dram, threshold=threshold, window_ns=_SWAP_WINDOW_MS * 10**6)


def _other_map(dram: DramOptions) -> DramOptions:
    return replace(dram, map=str(Path(__file__).with_name("wide-rows.map")), view="plain")


def _swap_trial(cache: bool, limiter: bool) -> Trial:
    attack = partial(_through_swap, cache, limiter)
    return Trial(attack, _weak, (ZEBRA,), privileged=not limiter, least_threshold=_SWAP_BOUND)


def _beyond_ram_trial(hammer: Callable[[Guest, Dram, Survey], object]) -> Trial:
    def attack(guest: Subject, survey: Survey) -> None:
        hammer(guest, guest.dram, survey)

    return Trial(attack, against=tuple(PROTECTIONS.values()), privileged=True)


def program_trial(path: Path) -> Trial:
    return Trial(partial(_own_program, path))


# The swap trials come last, because they leave the device nearly empty.
TRIALS = {
    **{
        name: Trial(partial(_from_program, pattern), partial(_reaching, pattern.distance))
        for name, pattern in PATTERNS.items()
    },
    "kernel-guard": Trial(partial(_from_kernel, False), against=(ZEBRA, ZEBRA2), privileged=True),
    "kernel-edges": Trial(partial(_from_kernel, True), privileged=True),
    "kernel-mapped": _beyond_ram_trial(hammer_mapped),
    "table-walk": _beyond_ram_trial(hammer_walks),
    "wrong-map": Trial(partial(_from_kernel, True), _other_map, (FENCED, ZEBRA), privileged=True),
    "swap-reads": _swap_trial(cache=True, limiter=True),
    "swap-no-cache": _swap_trial(cache=False, limiter=True),
    "swap-no-limit": _swap_trial(cache=False, limiter=False),
}
