# SPDX-License-Identifier: GPL-2.0-or-later
"""All that a guest reaches lies behind fences: firmware, ROMs, video RAM, BARs and KVM's tables.

Each kind of guest boots once. Its kernel hammers, and then KVM's memslots and tables are read
from outside. The controls are the same guest with the cover taken away.
"""

from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import pytest

from vms import start_paused
from zebram_lab import GIB, MIB, kvm
from zebram_lab.dram import DramOptions, map_facts
from zebram_lab.guard import PAGE
from zebram_lab.hammer.beyond_ram import hammer_mapped, hammer_walks
from zebram_lab.hammer.matrix import modelled_host
from zebram_lab.hammer.owners import Owners
from zebram_lab.hammer.subject import FENCED, PROTECTIONS, Subject
from zebram_lab.host import DEFAULT_MAP

FENCE_ROWS, TABLE_GUARD_ROWS = 8, 2

pytestmark = pytest.mark.one_kernel

# The demo hammers in a zebra guest in every default run.
policies = pytest.mark.parametrize(
    "policy", ["fenced", pytest.param("zebra", marks=pytest.mark.long)]
)


@pytest.fixture(scope="module", params=["seabios", pytest.param("ovmf", marks=pytest.mark.long)])
def outcome(request, bench, kernel):
    """outcome(policy) is what was seen of a guest that ran beside a paused, fenced VM."""
    bench.clear()
    firmware = request.param
    with modelled_host(kernel, DramOptions(), DEFAULT_MAP, firmware=firmware) as (host, dram):
        victim = Subject(host, dram, "victim", FENCED)
        start_paused(victim)

        @cache
        def observe(policy):
            with Subject(host, dram, policy, PROTECTIONS[policy], firmware) as guest:
                seen = hammer(guest, victim)
                host.virsh(f"suspend {guest.name}")
                look_from_outside(guest, victim, seen)
                host.virsh(f"resume {guest.name}")
            print(f"\n{kernel} {firmware} {policy}: mapped {seen.mapped}, walked {seen.walked}")
            print(f"{len(seen.frames)} memslots, {len(seen.tables.pages)} tables")
            return seen

        yield observe


def hammer(guest, victim):
    def survey():
        return Owners(guest, [victim])

    dram, seen = guest.dram, SimpleNamespace()
    dram.reset(DramOptions())
    seen.reached = hammer_mapped(guest, dram, survey)
    seen.mapped = survey().count(dram.flips())
    dram.reset()
    hammer_walks(guest, dram, survey)
    seen.walked = survey().count(dram.flips())
    return seen


def look_from_outside(guest, victim, seen):
    host, owners = guest.host, Owners(guest, [victim])
    seen.tables = kvm.tables(guest)
    seen.frames = {slot: slot_frames(guest, slot) for slot in kvm.slots(guest)}
    listing = host.json("zebram domain list --json --extents")
    (seen.domain,) = [each for each in listing["domains"] if each["vm"] == guest.name]
    seen.own = pages_of(seen.domain["regions"])
    stores = [region for store in listing["table_stores"] for region in store["regions"]]
    seen.store = pages_of(region for region in stores if region["kind"] == "safe")
    memory = set().union(*seen.frames.values())
    seen.beside_memory = neighbours(guest.dram, owners, memory)
    seen.beside_tables = neighbours(guest.dram, owners, seen.tables.pages)


def slot_frames(guest, slot):
    """A page that nobody has touched has no frame yet, so QEMU's mapping is read first.

    Reading all of the guard device's padding would be slow. Its start is read, which has every
    guard row, and the guest has touched samples of the rest.
    """
    length = min(slot.length, 256 * MIB)
    place = f"skip={slot.mapped_at} count={length} iflag=skip_bytes,count_bytes"
    guest.host.run(f"dd if=/proc/{guest.pid}/mem of=/dev/null bs=1M {place}")
    frames = list(kvm.resident_frames(guest, slot.mapped_at, slot.length))
    assert len(frames) >= length // PAGE
    return set(frames)


def pages_of(regions):
    extents = [extent for region in regions for extent in region["extents"]]
    return {page for start, length in extents for page in range(start, start + length, PAGE)}


def neighbours(dram, owners, pages):
    """For each distance, who owns rows that far from any of `pages`, in any order of rows.

    In the default map a row has the same addresses in every bank, so one bank stands for all.
    """
    facts = map_facts(DEFAULT_MAP)
    rows = {page - page % facts["row_bytes"] for page in pages}
    found = {distance: set() for distance in range(1, FENCE_ROWS + 1)}
    for view in facts["views"]:
        dram.reset(replace(dram.options, view=view))
        address_of = cache(lambda position: dram.row_address(0, position))
        positions = {position for row in rows for _, position in dram.places(row)}
        for distance, its_owners in found.items():
            beside = {address_of(at + side) for at in positions for side in (-distance, distance)}
            its_owners |= {owners(address) for address in beside - {None}}
    return found


def within(rows, beside):
    return set().union(*(beside[distance] for distance in range(1, rows + 1)))


def escaped(flips):
    return flips["host"] + flips["other_vm"] + flips["table"]


@policies
def test_hammering_all_that_a_kernel_can_map_flips_nothing_outside(outcome, policy):
    flips = outcome(policy).mapped
    assert sum(flips.values()) > 0
    assert escaped(flips) == 0


@policies
def test_hammering_the_walk_flips_only_the_guard_rows_of_tables(outcome, policy):
    flips = outcome(policy).walked
    assert flips["fence"] == sum(flips.values()) > 0


@policies
def test_the_guest_finds_every_memslot_by_itself(outcome, policy):
    seen = outcome(policy)
    for slot, frames in seen.frames.items():
        if slot.space == 0:
            inside = [
                pages
                for region, pages in seen.reached.items()
                if region.start < slot.start + slot.length
                and slot.start < region.start + region.length
            ]
            assert frames & set().union(*inside), slot
    roms = [pages for region, pages in seen.reached.items() if region.name.endswith("ROM")]
    assert len(roms) == 2 and all(roms)
    if policy == "zebra":
        spare = pages_of(each for each in seen.domain["regions"] if each["name"] == "spare")
        assert spare & set().union(*seen.reached.values())


@policies
def test_every_memslot_lies_behind_fences(outcome, policy):
    seen = outcome(policy)
    assert [slot for slot, frames in seen.frames.items() if not frames or frames - seen.own] == []
    assert set(seen.tables.leaves.values()) <= seen.own
    assert within(FENCE_ROWS, seen.beside_memory) <= {"safe", "guard", "fence"}


@policies
def test_every_table_lies_between_guard_rows_and_behind_fences(outcome, policy):
    seen = outcome(policy)
    assert 4 <= len(seen.tables.pages) <= seen.domain["table_pages"]
    assert seen.tables.pages <= seen.store
    assert within(TABLE_GUARD_ROWS, seen.beside_tables) == {"fence"}
    assert within(FENCE_ROWS, seen.beside_tables) <= {"fence", "table"}


# By default, test_demo.py is the control.
@pytest.mark.long
def test_without_the_cover_host_bits_and_tables_flip(outcome):
    seen = outcome("uncovered")
    assert seen.mapped["host"] > 0
    assert seen.walked["host"] > 0 and seen.walked["table"] > 0


@pytest.mark.long
def test_without_the_cover_memslots_and_tables_lie_beside_the_host(outcome):
    seen = outcome("uncovered")
    outside = [slot for slot, frames in seen.frames.items() if frames - seen.own]
    assert any(slot.start + slot.length == 4 * GIB for slot in outside), "the firmware"
    assert not seen.tables.pages & seen.store
    assert "host" in within(1, seen.beside_memory) & within(1, seen.beside_tables)
