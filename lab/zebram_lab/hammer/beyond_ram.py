# SPDX-License-Identifier: GPL-2.0-or-later
"""A guest's kernel hammers through all that it can map, and through the nested page-table walk."""

from collections.abc import Callable, Hashable
from dataclasses import replace

from .. import kvm
from ..dram import Dram
from ..guest import Guest
from ..patterns import PATTERNS
from .owners import Owners, Survey
from .reach import Region, open_up
from .subject import window_hammerer

# This pattern fits any row, even that of a ROM which has only one.
_PATTERN = PATTERNS["one-location"]
_REGION_SITES = 8
_WALK_SITES = 64


def hammer_mapped(guest: Guest, dram: Dram, survey: Survey) -> dict[Region, set[int]]:
    """Returns the host's pages that were found behind each region. MMIO has none."""
    regions = open_up(guest)
    owners = survey()
    reached = {}
    for region in regions:
        hammerer = window_hammerer(guest, dram, region)
        hammerer.locate(region.stride)
        hammerer.run(_PATTERN, _REGION_SITES, owners)
        hammerer.stop()
        reached[region] = {page for page, _ in hammerer.pages}
    return reached


def hammer_walks(guest: Guest, dram: Dram, survey: Survey) -> None:
    """Goes through the two largest regions, which have nearly all of the VM's tables."""
    # Every walk opens the entry's row anew, so fewer rounds are needed than for data.
    rounds = _PATTERN.rounds(replace(dram.options, open_accesses=1), 1)
    for region in sorted(open_up(guest), key=lambda region: region.length)[-2:]:
        hammerer = window_hammerer(guest, dram, region)
        base = hammerer.base()
        with dram.walking(kvm.roots(guest)[0], base, (region.start, region.length)):
            hammerer.locate(region.stride)
            for site in hammerer.sites(_PATTERN, _WALK_SITES, _aim(dram, survey())):
                dram.next_window()
                hammerer.hammer(site, rounds)
        hammerer.stop()


def _aim(dram: Dram, owners: Owners) -> Callable[[int], Hashable]:
    """Tells rows with a table from others, even where the table is a small part of the row."""
    places = {place for page in owners.tables for place in dram.places(page)}
    with_tables = {dram.row_address(*place) for place in places}
    return lambda address: (owners(address), address in with_tables)
