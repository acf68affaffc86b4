# SPDX-License-Identifier: GPL-2.0-or-later
"""zebram flips against the fault model. What has flipped is read from outside the machine.

The module, tracefs and the kernel's EDAC core are real. The DRAM is the model, and ECC errors come
from a driver that only reports them. On the bare machine a VM is a domain without a QEMU, and a
program hammers through its RAM file. The last test has VMs under libvirt, and a guest that hammers.
"""

import json
import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest

from vm.test_module import TRIPWIRE, frames_of
from vms import lightened, start_paused, wait_until
from zebram_lab import MIB, Guest
from zebram_lab.dram import Dram, DramOptions
from zebram_lab.guard import PAGE
from zebram_lab.hammer.subject import PROTECTIONS, Subject
from zebram_lab.hammerer import Hammerer
from zebram_lab.host import DEFAULT_MAP
from zebram_lab.patterns import PATTERNS

pytestmark = pytest.mark.one_kernel

SIZE = 8 * MIB
NAMES = ("left", "attacker", "right")
WEAK = DramOptions(threshold=1000)
TRACING = "/sys/kernel/tracing"
# Its rows are 16 times as wide as those of the map that the host is told.
WIDE_ROWS = "zebram-map 1\nboard flat\nviews none\ncolumn 3-12\nbank 13-21\nrow 22-33\n"
POLICIES = pytest.mark.parametrize("policy", ["zebra", "fenced"])


class Layout:
    """The pool as the module lists it."""

    def __init__(self, machine):
        self.machine = machine
        pool = machine.json("zebram pool show --json")["extents"]
        self.pool = [(extent["start"], extent["bytes"]) for extent in pool]
        self.pages = dict.fromkeys(frames_of(self.pool), "fence")
        listing = machine.json("zebram domain list --json --extents")
        self.domains = {each["vm"] or each["name"]: each for each in listing["domains"]}
        for domain in listing["domains"] + listing["table_stores"]:
            for region in domain["regions"]:
                tripwire = region["kind"] == "guard" and not region["file_bytes"]
                use = "guard" if tripwire else "used"
                self.pages |= dict.fromkeys(frames_of(region["extents"]), use)

    def use(self, address):
        return self.pages.get(address - address % PAGE, "host")

    def extents(self, name, region):
        (found,) = (r["extents"] for r in self.domains[name]["regions"] if r["name"] == region)
        return found

    def damage(self, dram):
        """The source and the changed bits of each byte that the model has left in a tripwire."""
        found = {}
        for flip in dram.flips():
            if (use := self.use(flip.address)) in ("fence", "guard"):
                mask = self.machine.read(flip.address, 1)[0] ^ TRIPWIRE[flip.address % 8]
                found[flip.address] = (use, mask)
        return {address: entry for address, entry in found.items() if entry[1]}


def flips(machine, options=""):
    done = machine.run(f"zebram flips --json {options}", check=False)
    report = json.loads(done.stdout or f'"{done.stderr.strip()}"')
    assert done.status == bool(report["flips"]), done.stderr
    return report


def reported(report):
    return {flip["address"]: (flip["source"], flip["mask"]) for flip in report["flips"]}


def suspects(report):
    return {name for flip in report["flips"] for name in flip["suspects"]}


@pytest.fixture(scope="module")
def rig(boot):
    with Dram(WEAK) as dram:
        machine = boot(plugins=[dram.plugin], modules=[Path(__file__).with_name("fake-edac")])
        dram.attach(machine)
        machine.run(
            "modprobe zebram require_cover=0 && modprobe fake-edac &&"
            f" mount -t tracefs none {TRACING} &&"
            f" zebram pool reserve --map {DEFAULT_MAP} --range 208M-416M --save"
        )
        yield machine, dram


@pytest.fixture
def machine(rig):
    yield rig[0]
    rig[0].run(
        "for name in $(ls /run/zebram/domains); do zebram domain destroy $name; done;"
        " rm -rf /var/lib/zebram/flips.json /run/zebram/flips/departed /etc/zebram/on-flips"
    )


@pytest.fixture
def dram(rig):
    rig[1].reset(WEAK)
    return rig[1]


def create(machine, policy, names=NAMES):
    """Half of a zebra domain's guard rows are for swap, and the others are tripwires."""
    options = f"--policy {policy} --size {SIZE} --aux-size 64K"
    options += f" --guard-size {SIZE // 2}" * (policy == "zebra")
    machine.run(" && ".join(f"zebram domain create {name} {options}" for name in names))
    return Layout(machine)


def hammer(layout, dram, sites=24):
    """From the attacker's RAM, at rows beside each kind of memory. Returns the damage."""
    dram.apply(layout.pool)
    hammerer = Hammerer(layout.machine, dram, f"/run/zebram/domains/attacker/pc.ram 0 {SIZE}")
    hammerer.locate()
    hammerer.run(PATTERNS["one-location"], sites, layout.use)
    hammerer.stop()
    return layout.damage(dram)


@POLICIES
def test_the_vm_that_hammers_is_named_and_every_flip_is_found(machine, dram, policy):
    layout = create(machine, policy)
    assert flips(machine, "--scan")["flips"] == []
    # The host is not told in which order the DIMM keeps its rows.
    dram.reset(replace(WEAK, view="mirror-ddr3+scramble-bit3"))
    damage = hammer(layout, dram)
    sources = {source for source, _ in damage.values()}
    assert sources == ({"fence", "guard"} if policy == "zebra" else {"fence"})

    report = flips(machine, "--scan")
    print(f"{policy}: {len(damage)} bytes flipped in tripwires")
    assert reported(report) == damage
    assert all(flip["suspects"] == ["attacker"] for flip in report["flips"])
    assert report["hammering"] == ["attacker"] and not report["wrong_map"]
    assert layout.damage(dram) == {}


def test_a_vm_is_named_after_it_has_gone_and_the_next_tenant_is_not(machine, dram):
    layout = create(machine, "zebra", ["attacker"])
    damage = hammer(layout, dram, 8)
    machine.run("zebram domain destroy attacker")
    report = flips(machine)
    assert reported(report) == damage and suspects(report) == {"attacker"}

    # The same cells flip while nobody is there, and again once the next tenant has the rows.
    machine.run("zebram flips clear")
    for address in damage:
        machine.flip(address)
    heir = create(machine, "zebra", ["heir"])
    assert heir.extents("heir", "pc.ram") == layout.extents("attacker", "pc.ram")
    report = flips(machine, "--scan")
    assert reported(report).keys() == damage.keys() and "heir" not in suspects(report)
    machine.run("zebram flips clear")
    for address in damage:
        machine.flip(address)
    assert flips(machine, "--scan")["hammering"] == ["heir"]


def test_a_wrong_map_is_reported_and_no_victim_is_blamed(machine, dram, tmp_path):
    layout = create(machine, "zebra")
    (tmp_path / "wide.map").write_text(WIDE_ROWS)
    dram.reset(replace(WEAK, map=str(tmp_path / "wide.map")))
    damage = hammer(layout, dram, 64)
    report = flips(machine, "--scan")
    assert reported(report) == damage
    assert report["wrong_map"] and not report["hammering"] and not suspects(report)
    # Distances alone would have accused a victim.
    assert {"left", "right"} & {n["name"] for flip in report["flips"] for n in flip["neighbours"]}
    assert "WRONG MAP" in machine.run("zebram flips", check=False).stdout
    metrics = machine.run("zebram metrics", check=False).stdout
    assert f'\nzebram_flips_cells{{pattern="wrong-map"}} {len(damage)}\n' in metrics
    picture = ElementTree.fromstring(machine.run("zebram flips --svg", check=False).stdout)
    assert sum(element.get("fill") == "#ff0000" for element in picture.iter()) > 2
    assert set(NAMES) <= {element.text for element in picture.iter()}
    refusal = machine.run("setpriv --reuid 65534 zebram flips", check=False)
    assert refusal.status and "as root" in refusal.stderr and not refusal.stdout
    assert machine.run("stat -c %a /var/lib/zebram/flips.json").stdout == "600\n"


def test_the_service_attributes_ecc_errors_finds_flips_and_responds(machine, dram):
    layout = create(machine, "zebra")
    machine.put('#!/bin/sh\necho "$@" >>/run/responses\n', "/etc/zebram/on-flips")
    # rasdaemon listens in an instance of this name.
    other = f"{TRACING}/instances/rasdaemon"
    machine.run(
        f"chmod +x /etc/zebram/on-flips; : >/run/responses; mkdir {other} &&"
        f" echo 1 >{other}/events/ras/mc_event/enable"
    )
    damage = hammer(layout, dram, 8)
    service = machine.spawn("exec zebram flips watch")
    try:
        wait_until(lambda: machine.get("/run/responses"))
        wait_until(lambda: reported(flips(machine)) == damage)
        assert flips(machine)["ecc_watched"]

        guard, ram = layout.extents("left", "guard")[3][0], layout.extents("right", "pc.ram")[3][0]
        switches = "/sys/module/fake_edac/parameters"
        machine.run(f"echo {guard} >{switches}/corrected; echo {ram} >{switches}/uncorrected")
        wait_until(lambda: flips(machine)["totals"]["ecc"] == 2)
    finally:
        machine.run("kill $(pidof zebram)")
        service.wait()
    corrected, uncorrected = flips(machine)["flips"][-2:]
    row = machine.json(f"echo {guard:#x} | zebram map decode --json --map {DEFAULT_MAP}")
    assert f'"row": {corrected["row"]},' in json.dumps(row)
    expected = {"address": guard, "source": "ecc", "suspects": ["left"], "uncorrected": False}
    assert corrected.items() >= {**expected, "pattern": "single"}.items()
    expected = {"address": ram, "owner": {"kind": "vm", "name": "right"}, "uncorrected": True}
    assert uncorrected.items() >= {**expected, "suspects": []}.items()
    assert machine.get("/run/responses") == b"hammering attacker\n"
    assert machine.run(f"grep -c mc_event {other}/trace; rmdir {other}").stdout == "2\n"
    assert machine.run(f"ls {TRACING}/instances").stdout == ""


@pytest.mark.long
@POLICIES
def test_a_guest_that_hammers_its_edges_is_paused_and_remembered(boot, policy):
    with Dram(replace(WEAK, weak_cells=16)) as dram:
        host = boot(full=True, plugins=[dram.plugin], time_limit=1200)
        dram.attach(host)
        # RAM has only two edges, and with all views both may lie beside another owner too.
        host.set_up_zebram("896M", f"{DEFAULT_MAP},views=none")
        host.run("ln -s /usr/lib/zebram/pause-suspect /etc/zebram/on-flips")
        attacker = Subject(host, dram, "attacker", PROTECTIONS[policy])
        left, right = lightened(Guest(host, "left")), lightened(Guest(host, "right"))
        left.harden(f"--policy {policy}")
        right.harden(f"--policy {policy}" + " --swap host" * (policy == "zebra"))
        start_paused(left)
        attacker.start()
        start_paused(right)
        assert flips(host, "--scan")["flips"] == []

        layout = Layout(host)
        dram.apply(tripwires_of(layout))
        for region in attacker.kernel_regions(ram=True):
            hammerer = attacker.kernel_hammerer(region)
            hammerer.run(PATTERNS["one-location"], 24, layout.use)
            hammerer.stop()
        damage = layout.damage(dram)
        print(f"{policy}: {len(damage)} bytes flipped in tripwires")

        host.run("systemctl start zebram-flips")
        wait_until(lambda: reported(flips(host)) == damage)
        print(host.run("zebram flips", check=False).stdout)
        assert flips(host)["hammering"] == ["attacker"]
        wait_until(lambda: host.virsh("domstate attacker").strip() == "paused")
        report = flips(host, "--scan")
        assert reported(report) == damage
        assert suspects(report) == {"attacker"} and report["hammering"] == ["attacker"]
        journal = host.run("journalctl --sync; journalctl -o json ZEBRAM_SUSPECT=attacker").stdout
        entry = json.loads(journal.splitlines()[0])
        assert int(entry["ZEBRAM_ADDRESS"], 16) in damage and entry["ZEBRAM_DISTANCE"]
        metric = "grep -s ^zebram_flips_hammered_cells /var/lib/prometheus/node-exporter/*.prom"
        assert 'name="attacker"' in wait_until(lambda: host.run(metric, check=False).stdout)
        if policy == "zebra":
            check_a_repair_of_the_swap_server(host, layout)
            return

        for guest in (attacker, left, right):
            guest.stop()
        host.reboot()
        assert reported(flips(host)) == damage


def tripwires_of(layout):
    """Flips in its own RAM would crash the attacker."""
    extents = []
    for page in sorted(page for page, use in layout.pages.items() if use != "used"):
        if extents and sum(extents[-1]) == page:
            extents[-1][1] += PAGE
        else:
            extents.append([page, PAGE])
    return extents


def check_a_repair_of_the_swap_server(host, layout):
    """QEMU's monitor writes more to the disk than the server's cache holds."""
    monitor = "qemu-monitor-command right --hmp"
    listing = host.virsh(f"{monitor} info block")
    device = re.search(r"(?s)nbd.*?Attached to: +(\S+)", listing)[1]
    host.run("head -c 1M /dev/urandom >/run/noise; chmod 644 /run/noise")
    host.virsh(f"""{monitor} 'qemu-io -d {device} "write -s /run/noise 1M 8M"'""")
    page = next(at for at in frames_of(layout.extents("right", "guard")) if any(host.read(at, 64)))
    host.flip(page + 8)
    wait_until(lambda: flips(host)["totals"]["swap"])
    (flip,) = (flip for flip in flips(host)["flips"] if flip["source"] == "swap")
    assert 0 <= page + 8 - flip["address"] < 2 * PAGE
    assert (flip["suspects"], flip["bits"]) == (["right"], 1)
    metrics = host.run("zebram metrics", 300, check=False).stdout
    assert '\nzebram_swapd_repaired_total{vm="right"} 1\n' in metrics
