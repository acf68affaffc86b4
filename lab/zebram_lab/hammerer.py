# SPDX-License-Identifier: GPL-2.0-or-later
"""The `hammer` program in a machine or guest, aimed with the model's knowledge of its pages."""

import random
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from functools import cache
from itertools import chain, zip_longest
from typing import NamedTuple

from .dram import Dram, Extent
from .guard import PAGE
from .patterns import Pattern
from .shell import Shell

PROGRAM = "/usr/libexec/zebram-lab/hammer"
AS_NOBODY = "ulimit -l unlimited; exec setpriv --reuid 65534 --regid 65534 --clear-groups"
_TIMEOUT = 300

Owner = Callable[[int], Hashable]  # of a physical address


class Site(NamedTuple):
    bank: int
    positions: Sequence[int]


class Hammerer:
    """`arguments` are those of programs/hammer.c. `prefix` is a command to run it under."""

    def __init__(self, shell: Shell, dram: Dram, arguments: str = "16", prefix: str = "exec"):
        self.dram = dram
        self.job = shell.spawn(f"{prefix} {PROGRAM} {arguments}")
        self.pages: list[Extent] = []
        self.rows: dict[int, dict[int, int]] = {}  # offsets, by bank and position
        self._base: int | None = None

    def locate(self, stride: int = PAGE) -> None:
        """Learn where its pages lie. Needed first, and after a change of map or view."""
        base = self.base()
        with self.dram.tracing() as traced:
            size = self._ask(f"touch {stride}") * stride
        self.pages, self.rows = [], {}
        for access in traced:
            if 0 <= (offset := access.virtual - base) < size:
                self.pages.append((access.address, PAGE))
                self.rows.setdefault(access.bank, {})[access.position] = offset

    def sites(self, pattern: Pattern, count: int, owner: Owner = lambda _: "") -> list[Site]:
        """Places for `pattern`, spread over each combination of owners that it can disturb."""

        @cache
        def owner_of(bank: int, position: int) -> Hashable:
            address = self.dram.row_address(bank, position)
            return "" if address is None else owner(address)

        groups = defaultdict(list)
        for bank, offsets in sorted(self.rows.items()):
            rows = sorted(offsets)
            for positions in filter(None, (pattern.aim(rows, i) for i in range(len(rows)))):
                victims = {p + side * pattern.distance for p in positions for side in (-1, 1)}
                owners = frozenset(owner_of(bank, victim) for victim in victims)
                groups[owners].append(Site(bank, positions))
        chance = random.Random(self.dram.options.seed)
        samples = [chance.sample(group, min(count, len(group))) for group in groups.values()]
        return [site for site in chain(*zip_longest(*samples)) if site][:count]

    def hammer(self, site: Site, rounds: int) -> None:
        offsets = " ".join(str(self.rows[site.bank][position]) for position in site.positions)
        self._ask(f"hammer {rounds} {offsets}")

    def run(self, pattern: Pattern, count: int = 8, owner: Owner = lambda _: "") -> None:
        """Hammer at `count` sites, each in a refresh window of its own."""
        for site in self.sites(pattern, count, owner):
            self.dram.next_window()
            self.hammer(site, pattern.rounds(self.dram.options, len(site.positions)))

    def check(self) -> int:
        """How many words of its data are wrong. They are right again afterwards."""
        self.base()
        return self._ask("check")

    def stop(self) -> None:
        self.job.wait()

    def base(self) -> int:
        """The virtual address of its memory. This waits until the program has started."""
        if self._base is None:
            self._base = int(self.job.read_line(_TIMEOUT))
        return self._base

    def _ask(self, command: str) -> int:
        self.job.write(command + "\n")
        return int(self.job.read_line(_TIMEOUT))
