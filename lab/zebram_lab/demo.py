# SPDX-License-Identifier: GPL-2.0-or-later
"""The main job, step by step. Each step says what it saw and whether that is as promised."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from .agent import Job
from .dram import Dram, Extent
from .guard import PAGE, guard_extents, written_pages
from .guest import Guest
from .hammer.beyond_ram import hammer_mapped, hammer_walks
from .hammer.matrix import Run
from .hammer.owners import Owners
from .hammer.subject import (
    FIRMWARES,
    NONE,
    UNCOVERED,
    ZEBRA,
    Damage,
    Protection,
    Subject,
    add_devices,
)
from .hammerer import AS_NOBODY, Hammerer
from .host import Host
from .patterns import PATTERNS
from .tools import MIB

OVERFILL = 1.4
PATTERN = "zebra-aware"
_MEMORY = 256 * MIB  # with less, the kernel leaves too little for OVERFILL
_HAMMER_MIB = 12
_SITES = 32
_LONG_WAIT = 600


@dataclass(frozen=True)
class Step:
    name: str
    true: bool
    seen: str


class Demo:
    """Runs on a host that is set up. `runs` gets the result of each bout of hammering."""

    def __init__(self, host: Host, dram: Dram) -> None:
        self.host = host
        self.dram = dram
        self.control = Subject(host, dram, "unprotected", NONE)
        self.guest = Guest(host, system=replace(self.control.system, memory=_MEMORY))
        add_devices(self.guest)
        self.runs: list[Run] = []
        self._filler: Job
        self._program: Hammerer

    def steps(self) -> Iterator[Step]:
        """Up to and including the first that is untrue."""
        for take in (
            self.hammer_unprotected,
            self.harden,
            self.start,
            self.audit,
            self.enable_swap,
            self.fill,
            self.hammer,
            self.read_back,
            self.count_repairs,
            self.hammer_beyond_ram,
            self.hammer_uncovered,
        ):
            yield (step := take())
            if not step.true:
                return

    def hammer_unprotected(self) -> Step:
        with self.control:
            run = self._hammer(self.control, NONE, self._start_program(self.control), [])
        seen = f"{_flips(run)}; it reads {run.damage.wrong} wrong words"
        return Step("without ZebRAM", run.damage.wrong > 0, seen)

    def harden(self) -> Step:
        ordinary = self.guest.xml
        self.guest.harden()
        seen = f"an ordinary domain with {self.guest.system.memory // MIB} MiB of RAM"
        return Step("zebram harden", self.guest.xml != ordinary, seen)

    def start(self) -> Step:
        self.guest.start()
        profile = self.host.get(f"/proc/{self.guest.pid}/attr/current").decode().split()
        mode = profile[-1].strip("()")
        release = self.guest.run("uname -r").stdout.strip()
        return Step("virsh start", mode == "enforce", f"Linux {release} on KVM; AppArmor: {mode}")

    def audit(self) -> Step:
        audit = self.host.run(f"zebram audit --json {self.guest.name}", _LONG_WAIT, check=False)
        if not audit.stdout:
            return Step("zebram audit", False, audit.stderr.strip())
        (found,) = json.loads(audit.stdout)["domains"]
        safe, guard = found["safe_pages"] * PAGE, found["guard_pages"] * PAGE
        swap_region = sum(length for _, length in guard_extents(self.guest))
        true = not audit.status and safe >= self.guest.system.memory and guard == swap_region
        seen = [f"{safe // MIB} MiB of RAM in safe rows, {guard // MIB} MiB of swap in guard rows"]
        if blocks := [block["name"] for block in found["uncovered_blocks"]]:
            seen.append(f"not covered: {', '.join(blocks)}")
        seen += [f"not covered: {risk}" for risk in found["uncovered_risks"]]
        return Step("zebram audit", true, "\n".join(seen + found["problems"]))

    def enable_swap(self) -> Step:
        self.guest.run("zebram-swap enable")
        status = self.guest.json("zebram-swap status --json")
        active = "/dev/zebram0" in self.guest.run("cat /proc/swaps").stdout
        seen = f"{status['advertised_bytes'] // MIB} MiB of swap"
        seen += f" on {status['guard_bytes'] // MIB} MiB of guard rows"
        return Step("zebram-swap enable", active, seen)

    def fill(self) -> Step:
        memory = self.guest.system.memory // MIB
        size = math.ceil(OVERFILL * memory)
        self._program = self._start_program(self.guest)
        self._filler = self.guest.spawn(f"exec fill {size}")
        filled = self._filler.read_line(_LONG_WAIT) == "filled"
        swapped = self.guest.json("zebram-swap status --json")["stored_bytes"] // MIB
        seen = f"{size} MiB of checksummed data, {OVERFILL} times its RAM; {swapped} MiB swapped"
        return Step("the guest fills", filled and swapped >= size - memory, seen)

    def hammer(self) -> Step:
        swapped = [(page, PAGE) for page in written_pages(self.guest)]
        run = self._hammer(self.guest, ZEBRA, self._program, swapped)
        return Step("the guest hammers", run.verdict == "contained", _flips(run))

    def read_back(self) -> Step:
        self._filler.write("last\n")
        found = json.loads(self._filler.read_line(_LONG_WAIT))
        self._add_damage(lost=found["lost"], wrong=found["wrong"] + self.runs[-1].damage.wrong)
        seen = f"{found['pages']} pages: {found['wrong']} wrong, {found['lost']} lost"
        return Step("the guest reads back", not found["wrong"] and not found["lost"], seen)

    def count_repairs(self) -> Step:
        """Fewer than the flips, if some fell in records that were freed and never read."""
        status = self.guest.json("zebram-swap status --json", check=False)
        self._add_damage(repaired=status["repaired"])
        true = status["repaired"] > 0 and not status["lost"]
        seen = f"{status['repaired']} repaired, {status['lost']} lost"
        return Step("zebram-swap status", true, seen)

    def hammer_beyond_ram(self) -> Step:
        """Its kernel can flip its own memory, so this comes after its data has been checked."""
        mapped, walked = self._hammer_beyond_ram(self.guest, ZEBRA)
        true = all(run.passed and any(run.flips.values()) for run in (mapped, walked))
        return Step("its kernel hammers", true, _escapes(mapped, walked))

    def hammer_uncovered(self) -> Step:
        """The control of the last step: only RAM is in the pool."""
        self.guest.check()
        self.guest.stop()
        with Subject(self.host, self.dram, "uncovered", UNCOVERED, FIRMWARES[0]) as guest:
            mapped, walked = self._hammer_beyond_ram(guest, UNCOVERED)
        true = mapped.flips["host"] > 0 and walked.flips["table"] > 0
        return Step("without the cover", true, _escapes(mapped, walked))

    def _hammer_beyond_ram(self, guest: Guest, protection: Protection) -> list[Run]:
        self.dram.apply(())
        promise = {"other_vm", "host", "table"} if protection.covered else set()
        for pattern, hammer in (("kernel-mapped", hammer_mapped), ("table-walk", hammer_walks)):
            self.dram.reset()
            hammer(guest, self.dram, lambda: Owners(guest))
            self._record(protection, pattern, promise, Owners(guest), Damage())
        return self.runs[-2:]

    def _start_program(self, guest: Guest) -> Hammerer:
        program = Hammerer(guest, self.dram, str(_HAMMER_MIB), AS_NOBODY)
        program.locate()
        return program

    def _hammer(
        self, guest: Guest, protection: Protection, program: Hammerer, swapped: list[Extent]
    ) -> Run:
        """Aims at swapped data too, wherever the program's rows have some beside them."""
        owners, data = Owners(guest), {page for page, _ in swapped}
        self.dram.reset()
        self.dram.apply([*program.pages, *swapped])
        program.run(PATTERNS[PATTERN], _SITES, lambda at: (owners(at), at & -PAGE in data))
        promise = {"safe", "other_vm", "host", "table"} if protection.covered else set()
        return self._record(protection, PATTERN, promise, owners, Damage(wrong=program.check()))

    def _record(
        self,
        protection: Protection,
        pattern: str,
        promise: set[str],
        owners: Owners,
        damage: Damage,
    ) -> Run:
        counts = self.dram.counts()
        run = Run(
            protection=protection,
            pattern=pattern,
            dram=self.dram.options,
            promise=promise,
            activations=counts.activations,
            peak=counts.peak,
            flips=owners.count(self.dram.flips()),
            damage=damage,
        )
        self.runs.append(run)
        return run

    def _add_damage(self, **found: int) -> None:
        self.runs[-1] = replace(self.runs[-1], damage=self.runs[-1].damage._replace(**found))


def _escapes(mapped: Run, walked: Run) -> str:
    lines = []
    for way, run in (("firmware, ROMs and BARs", mapped), ("page-table walks", walked)):
        host, table, total = run.flips["host"], run.flips["table"], sum(run.flips.values())
        lines.append(f"by {way}: of {total} flips, {host} in the host, {table} in KVM's tables")
    return "\n".join(lines)


def _flips(run: Run) -> str:
    flips = run.flips
    absorbed = flips["guard"] + flips["fence"]
    outside = flips["other_vm"] + flips["host"] + flips["table"]
    return f"flips: {flips['safe']} in its RAM, {outside} outside, {absorbed} in guards and fences"
