# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs trials against each kind of protection, on one host and beside a victim VM."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import groupby

from ..dram import Dram, DramOptions, map_facts, map_text
from ..host import Host, HostOptions
from ..kvm import KVM_ROOTS
from ..qemu import patched_qemu
from ..tools import MIB, progress
from .subject import FENCED, FIRMWARES, NONE, Damage, Protection, Subject
from .trials import Trial

# Room for a fenced victim, a guest with two guard rows, and their tables.
_POOL = "1200M"
_OVMF_POOL, _OVMF_HOST_MEMORY = "1800M", 2560 * MIB
_TIME_LIMIT = 3600
_HOST_MAP = "/etc/zebram/host.map"


@dataclass(frozen=True)
class Run:
    protection: Protection
    pattern: str
    dram: DramOptions
    promise: set[str]
    activations: int
    peak: int
    flips: dict[str, int]  # by owner
    damage: Damage
    victim_wrong: int = 0
    seconds: float = 0
    row_owners: Sequence[str] = ()  # by address
    flipped_rows: Sequence[int] = ()  # one entry for each flip

    @property
    def verdict(self) -> str:
        harmed = {owner for owner in ("safe", "other_vm", "host", "table") if self.flips[owner]}
        harmed |= {"safe"} if self.damage.wrong else set()
        harmed |= {"other_vm"} if self.victim_wrong else set()
        if harmed:
            return "broken" if harmed & self.promise else "exposed"
        if not self.activations:
            return "inconclusive"
        return "contained" if any(self.flips.values()) else "no flips"

    @property
    def passed(self) -> bool:
        return self.verdict not in ("broken", "inconclusive")


@contextmanager
def modelled_host(
    kernel: str,
    options: DramOptions,
    host_map: str,
    pool: str = "",
    firmware: str = FIRMWARES[0],
    packages: Sequence[str] = (),
) -> Iterator[tuple[Host, Dram]]:
    """A host that is set up with `host_map`, on the model's DRAM, for guests with `firmware`."""
    with Dram(options) as dram:
        machine = HostOptions(
            kernel=kernel, plugins=[dram.plugin], modules=[KVM_ROOTS], time_limit=_TIME_LIMIT
        )
        machine = replace(machine, packages=packages)
        if firmware == "ovmf":
            # The stock emulator aborts when OVMF runs nested. The host's own QEMU stays stock.
            machine = replace(machine, packages=sorted({*packages, "ovmf"}), qemu=patched_qemu())
            machine = replace(machine, memory=_OVMF_HOST_MEMORY)
            pool = pool or _OVMF_POOL
        progress("booting an emulated host with KVM, libvirt and a DRAM fault model")
        with Host(machine) as host:
            dram.attach(host)
            host.put(map_text(host_map), _HOST_MAP)
            host.set_up_zebram(pool or _POOL, _HOST_MAP)
            yield host, dram


class Matrix:
    def __init__(self, host: Host, dram: Dram, host_map: str, firmware: str = FIRMWARES[0]) -> None:
        self.firmware = firmware
        self.host = host
        self.dram = dram
        self.host_map = host_map
        self.options = dram.options

    def runs(self, protections: Sequence[Protection], trials: Mapping[str, Trial]) -> Iterator[Run]:
        """The victim lives where the attacker does: among ordinary pages, or in the pool."""
        wanted = [p for p in protections if any(p in trial.against for trial in trials.values())]
        for its_protection, group in groupby(wanted, lambda p: NONE if p == NONE else FENCED):
            with self._subject("victim", its_protection) as victim:
                for protection in group:
                    with self._subject("attacker", protection, self.firmware) as attacker:
                        self._prepare(attacker, victim)
                        for name, trial in trials.items():
                            if protection in trial.against:
                                yield self._run(name, trial, attacker, victim)
                    victim.program.stop()

    def _subject(self, name: str, protection: Protection, firmware: str = "") -> Subject:
        progress(f"starting the {name} ({protection.name})")
        return Subject(self.host, self.dram, name, protection, firmware)

    def _prepare(self, attacker: Subject, victim: Subject) -> None:
        """Both fill their memory at once, so that an unprotected host interleaves their pages.

        Flips are made only in test data. Anywhere else they might crash the experiment.
        """
        self.dram.reset(self.options)
        victim.hold_data()
        attacker.hold_data()
        victim.program.locate()
        attacker.program.locate()
        if attacker.protection.guard_rows:
            attacker.fill_swap()
        self.dram.apply([*victim.program.pages, *attacker.program.pages, *attacker.swap_rows])

    def _run(self, name: str, trial: Trial, attacker: Subject, victim: Subject) -> Run:
        began = time.monotonic()
        options = trial.dram(self.options)
        self.dram.reset(options)
        trial.attack(attacker, lambda: attacker.owners(victim))
        counts, flips = self.dram.counts(), self.dram.flips()
        owners = attacker.owners(victim)
        in_swap = any(flip.applied and owners(flip.address) == "guard" for flip in flips)
        damage = attacker.check_swap() if in_swap else Damage()
        row = map_facts(self.host_map)["row_bytes"]
        return Run(
            protection=attacker.protection,
            pattern=name,
            dram=options,
            promise=trial.promise(attacker.protection, options, self.host_map),
            activations=counts.activations,
            peak=counts.peak,
            flips=owners.count(flips),
            damage=damage._replace(wrong=damage.wrong + attacker.program.check()),
            victim_wrong=victim.program.check(),
            seconds=time.monotonic() - began,
            row_owners=owners.rows(row),
            flipped_rows=[flip.address // row for flip in flips],
        )
