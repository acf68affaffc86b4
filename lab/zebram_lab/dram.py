# SPDX-License-Identifier: GPL-2.0-or-later
"""The DRAM fault model in lab/model/, attached to a machine.

dram = Dram()
with dram, Machine(Options(plugins=[dram.plugin])) as machine:
    dram.attach(machine)
"""

import json
import socket
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple, Self

from .host import DEFAULT_MAP
from .machine import Machine
from .project import install_root
from .registers import Registers
from .tools import LabError, call

MAX_REACH = 8
_FULL_WEIGHT = 65536
_TIMEOUT = 120
_NUMBERS = (
    "seed",
    "threshold",
    "window_ns",
    "access_ns",
    "conflict_ns",
    "open_accesses",
    "weak_cells",
    "trr_rows",
    "limit_percent",
    "limit_per_bank",
)

Extent = tuple[int, int]  # a physical address and a length
Cluster = Sequence[tuple[int, bool]]  # bits of a page, and the value that each flips to
EVERYWHERE: Sequence[Extent] = ((0, 1 << 62),)


@dataclass(frozen=True, kw_only=True)
class DramOptions:
    map: str = DEFAULT_MAP  # the true one, whatever the host is told
    view: str = "plain"
    seed: int = 1
    threshold: int = 14_000  # activations of a row's neighbours, added up, in one window
    weights: Sequence[float] = (1,)  # of an activation, by distance; their number is the reach
    window_ns: int = 64_000_000
    access_ns: int = 50
    conflict_ns: int = 0  # of real time that a row-buffer conflict costs, for programs to measure
    open_accesses: int = 4  # after which the controller closes a row
    weak_cells: int = 4  # in a row of one bank
    trr_rows: int = 0  # that a bank can track
    limit_percent: int = 174  # of a bandwidth limit that gets through; measured on one Ryzen
    limit_per_bank: bool = False  # each bank has the whole limit to itself, as on no real CPU
    clusters: Sequence[Cluster] = ()  # from a flip table, in place of single cells


class Counts(NamedTuple):
    accesses: int
    activations: int
    peak: int  # the most that any row was disturbed; cells flip from the threshold on
    time_ns: int  # modelled


class Flip(NamedTuple):
    address: int
    bit: int
    to: int
    applied: int


class Traced(NamedTuple):
    virtual: int
    address: int
    bank: int  # numbered across channels, DIMMs and ranks
    position: int  # the row, in the view's order


@cache
def map_text(spec: str) -> str:
    """Any MAP that zebram takes, in the profile format."""
    return _show_map("--", spec)


@cache
def map_facts(spec: str) -> Any:
    return json.loads(_show_map("--json", "--", spec))


def _show_map(*arguments: str) -> str:
    return call(str(install_root() / "usr/sbin/zebram"), "map", "show", *arguments)


class Dram:
    """Serves one boot of one machine. Flips are only counted until apply() says otherwise."""

    def __init__(self, options: DramOptions | None = None) -> None:
        self.options = options or DramOptions()
        self._flips: dict[Flip, None] = {}
        self._cleanup = ExitStack()
        path = self._cleanup.enter_context(tempfile.TemporaryDirectory()) + "/control"
        self._listener = self._cleanup.enter_context(socket.socket(socket.AF_UNIX))
        self._listener.bind(path)
        self._listener.listen()
        self._listener.settimeout(_TIMEOUT)
        library = install_root() / "usr/libexec/zebram-lab/dram-model.so"
        self.plugin = ",".join(str(s).replace(",", ",,") for s in (library, f"control={path}"))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def attach(self, machine: Machine) -> None:
        """`machine` is running, and has `plugin` among its plugins."""
        self.machine = machine
        self._socket = self._cleanup.enter_context(self._listener.accept()[0])
        self._socket.settimeout(_TIMEOUT)
        self._replies = self._cleanup.enter_context(self._socket.makefile())
        for path in machine.ram.paths:
            self.command("ram", machine.ram.low_end, path)
        self.apply(())
        self.reset()

    def obey(self, registers: Registers) -> None:
        """Reset, and from now on make each access wait for the limit of its CPU's class."""
        self.command("registers", registers.path)
        self.reset()

    def reset(self, options: DramOptions | None = None) -> None:
        """Start afresh at time 0, with no counts or flips. apply() stays in force."""
        self.options = options = options or self.options
        self.command("map", map_text(options.map).replace("\t", " ").replace("\n", "\t"))
        self.command("view", options.view)
        for name in _NUMBERS:
            self.command("set", name, int(getattr(options, name)))
        weights = [round(weight * _FULL_WEIGHT) for weight in options.weights]
        self.command("weights", *weights, *[0] * (MAX_REACH - len(weights)))
        for cluster in options.clusters:
            self.command("cluster", len(cluster), *(int(n) for cell in cluster for n in cell))
        self.command("start")
        self._flips.clear()

    def apply(self, extents: Iterable[Extent] = EVERYWHERE) -> None:
        """Make flips in these pages, and only count those elsewhere."""
        self.command("spare", 1, *EVERYWHERE[0])
        for extent in extents:
            self.command("spare", 0, *extent)

    def counts(self) -> Counts:
        return Counts(*self.command("counts")[0])

    def flips(self) -> list[Flip]:
        """Each cell that has flipped since reset(), once."""
        self._flips |= {Flip(*line): None for line in self.command("flips")}
        return list(self._flips)

    def next_window(self) -> None:
        """Let modelled time pass until every row has been refreshed."""
        self.command("next-window")

    def row_address(self, bank: int, position: int) -> int | None:
        found = self.command("address", bank, position) if position >= 0 else []
        return found[0][0] if found else None

    def places(self, page: int) -> set[tuple[int, int]]:
        """The bank and position of each row that holds a part of this page."""
        return {(bank, position) for bank, position in self.command("places", page)}

    @contextmanager
    def walking(self, root: int, virtual: int, window: Extent) -> Iterator[None]:
        """Meanwhile flushed accesses to `window` reach its nested page tables, not its data.

        `window` is in a guest's physical addresses, and a program has it mapped at `virtual`.
        `root` is the host's address of the top table.
        """
        self.command("walk", root, virtual, *window)
        try:
            yield
        finally:
            strays = self.command("walk", 0, 0, 0, 0)[0][0]
        if strays:
            cause = f"{strays} walks did not end where the CPU's did"
            raise LabError(f"DRAM model: {cause}; the tables at {root:#x} are not those in use")

    @contextmanager
    def tracing(self) -> Iterator[list[Traced]]:
        """Flushed accesses disturb nothing meanwhile. Afterwards the list has them."""
        traced: list[Traced] = []
        self.command("trace", 1)
        try:
            yield traced
        finally:
            traced += (Traced(*line) for line in self.command("trace", 0))

    @contextmanager
    def watching(self, extents: Iterable[Extent]) -> Iterator[None]:
        """Meanwhile each line of these pages that anything reads or writes is an activation.

        Those are timed by the real clock. The machine runs slower.
        """
        for extent in extents:
            self.command("watch", *extent)
        self._settle()
        try:
            yield
        finally:
            self.command("unwatch")
        self._settle()

    def command(self, *words: object) -> list[list[int]]:
        """One of those in model/commands.c, and the numbers of each line of its reply."""
        self._socket.sendall(" ".join(map(str, words)).encode() + b"\n")
        lines: list[list[int]] = []
        while (line := self._replies.readline()) != "ok\n":
            if not line[:1].isdigit():
                cause = line.removeprefix("error ").strip() or f"gone; see {self.machine.log}"
                raise LabError(f"DRAM model: {words[0]}: {cause}")
            lines.append([int(word) for word in line.split()])
        return lines

    def _settle(self) -> None:
        """The plugin changes what it instruments when a CPU next wakes from idle."""
        deadline = time.monotonic() + _TIMEOUT
        while not self.command("settled")[0][0]:
            if time.monotonic() > deadline:
                raise LabError(f"{self.machine.name}: never idle; watch before the work starts")
            time.sleep(0.05)
            self.machine.run(":")
