# SPDX-License-Identifier: GPL-2.0-or-later
"""Maps from the registers of memory controllers. No test here reads this machine's own."""

import csv
import json
import os
import struct
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest

from dumps import (
    GIB,
    MIB,
    REGISTERED_X8,
    UNBUFFERED_X8,
    ZEN2,
    ZEN3,
    ZEN4,
    ZEN5,
    epyc,
    umc,
    xeon,
    xeon_channel,
)

JUDGE = Path(__file__).parents[2] / "build/release/tests/unit/remapper/decoded-plans"
SCRAMBLING = {"plain", "scramble-bit3", "scramble-parity"}
RULE3, RULE4 = (("df", "0/0/0", 0x110), ("df", "0/0/7", 0xE0C))
XEON_SAD = "0000:10:1d.0"


@pytest.fixture
def show(zebram, tmp_path):
    def run(dump, parameters=""):
        spec = f"{dump.save(tmp_path)}{parameters}"
        return json.loads(zebram("map", "show", "--json", spec).stdout)

    return run


def decode(zebram, spec, addresses):
    """The group and the row of each address."""
    done = zebram("map", "decode", "--map", spec, stdin="\n".join(map(str, addresses)))
    return [(int(r["channel"]), int(r["row"])) for r in csv.DictReader(done.stdout.splitlines())]


def judge(dump, planned_by=None, parameters="", seed=1):
    """The violations of invariants 1 and 2, by the decoder."""
    command = [JUDGE, dump, planned_by or dump, parameters, str(seed)]
    done = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120)
    domains, *violations = map(int, done.stdout.split())
    assert domains >= 5
    return violations


@pytest.fixture(scope="module")
def outside_dumps(outside_data):
    vectors = sorted((outside_data / "servers").glob("*.csv"))
    assert vectors
    return [path.with_suffix(".json") for path in vectors]


def test_rows_are_those_of_illumos_and_linux(zebram, outside_dumps):
    for dump in outside_dumps:
        wanted = list(csv.DictReader(dump.with_suffix(".csv").read_text().splitlines()))
        found = decode(zebram, dump, (line["addr"] for line in wanted))
        assert [row for _, row in found] == [int(line["row"]) for line in wanted], dump.name
        groups, sockets = defaultdict(set), defaultdict(set)
        for (group, _), line in zip(found, wanted, strict=True):
            groups[line["socket"], line["channel"], line["rank"]].add(group)
            sockets[group].add(line["socket"])
        assert all(len(each) == 1 for each in [*groups.values(), *sockets.values()]), dump.name


def test_outside_dumps_that_must_be_refused(zebram, outside_data):
    causes = {"milan-6ch": "6-channel", "milan-unlike": "unlike", "skylake-closed": "closed page"}
    for name, words in causes.items():
        dump = outside_data / f"servers/refuse-{name}.json"
        assert words in zebram("map", "show", dump, status=2).stderr


def test_plans_on_outside_dumps_hold_by_the_decoder(outside_dumps):
    for seed, dump in enumerate(outside_dumps, int(os.environ.get("ZEBRAM_SEED", 1))):
        assert judge(dump, seed=seed) == [0, 0], dump.name


@pytest.mark.parametrize(
    "dump",
    [
        epyc(sockets=2, nps=4),
        epyc(ZEN3, sockets=2, channels=8, row_bits=18),
        xeon(ranks=1, width=4),
    ],
    ids=["genoa", "milan", "xeon"],
)
def test_plans_hold_by_the_decoder(tmp_path, dump):
    assert judge(dump.save(tmp_path)) == [0, 0]


def test_plans_by_a_false_map_do_not(tmp_path):
    true = epyc(ZEN2, channels=2).save(tmp_path)
    assert judge(true) == [0, 0]
    assert judge(true, parameters="coupled=no")[0]
    assert judge(true, parameters="views=none")[0]
    (tmp_path / "false").mkdir()
    assert all(judge(true, epyc(ZEN2, channels=2, ranks=4, row_bits=15).save(tmp_path / "false")))


@pytest.mark.parametrize(
    ("zen", "channels", "nps"),
    [(ZEN2, 8, 1), (ZEN3, 8, 4), (ZEN4, 12, 1), (ZEN4, 12, 2), (ZEN4, 10, 1), (ZEN5, 12, 4)],
)
def test_amd_rows_rise_past_the_hole_and_start_again_in_each_domain(
    zebram, tmp_path, zen, channels, nps
):
    dump = epyc(zen, sockets=2, channels=channels, nps=nps, row_bits=15, hole=3 * GIB)
    row = channels // nps * 2 * (256 if zen[2] else 128) << 10
    end = 32768 * row + GIB
    addresses = [row - 1, row, 3 * GIB - 1, 4 * GIB, end - 1, end, end + 5 * row]
    wanted = [0, 1, (3 * GIB - 1) // row, 3 * GIB // row, 32767]
    wanted = [(0, number) for number in wanted] + [(1, 0), (1, 5)]
    assert decode(zebram, dump.save(tmp_path), addresses) == wanted
    zebram("map", "decode", "--map", dump.save(tmp_path), stdin=str(3 * GIB), status=2)


def test_xeon_rows_do_not_rise_with_the_address(zebram, tmp_path):
    # Six channels of two ranks, so 12 physical bytes go to each byte of a rank.
    rows = {14: 1, 16: 4, 17: 0, 20: 8, 21: 32, 27: 2048}
    addresses = [12 << bit for bit in rows] + [(12 << 28) + 2 * GIB, 98 * GIB]
    wanted = [(0, row) for row in rows.values()] + [(0, 16), (1, 0)]
    assert decode(zebram, xeon(sockets=2).save(tmp_path), addresses) == wanted


def milan():
    return epyc(ZEN3, channels=2)


def genoa():
    return epyc(channels=3)


def each_xeon_channel(register):
    return [xeon_channel(channel, register) for channel in range(6)]


REFUSED = {
    "version 4.2": genoa().flipped(2 << 16, ("pci", "0000:00:18.0", 0x40)),
    "version 3.5": milan().flipped(1, ("pci", "0000:00:18.1", 0x150)),
    "Zen 1": milan().flipped(0x1F, ("pci", "0000:00:18.1", 0x208)),
    "no Data Fabric": milan().flipped(1, ("pci", "0000:00:18.0", 0)),
    "6-channel": milan().flipped((0xC ^ 6) << 2, RULE3),
    "mode 0x1b": genoa().flipped(8 << 4, RULE4),
    "across sockets": genoa().flipped(1 << 18, RULE4),
    "across dies": milan().flipped(1 << 6, RULE3),
    "from address bit 15": genoa().flipped(7, RULE4),
    "column swizzle": genoa().flipped(1 << 11, ("df", "0/0/7", 0xE08)),
    "3 channels, but 2": genoa().flipped(1, ("df", "0/1/7", 0xE08)),
    "another rule or offset": genoa().flipped(2, ("df", "0/1/7", 0xE08)),
    "disabled instance": genoa().flipped(1 << 6, ("df", "0/1/0", 0x44)),
    "no channel covers": genoa().flipped(1 << 38, ("msr", "0", 0xC001001D)),
    "same rows of one rank": genoa().flipped(1 << 30, ("msr", "0", 0xC001001A)),
    "end of low RAM": genoa().flipped(2 * GIB, ("msr", "0", 0xC001001A)),
    "high row bits": milan().flipped(1 << 12, umc(1, 0x30)),
    "0 of socket 0 uses row inversion": milan().flipped(1 << 16, umc(0, 0x78)),
    "2 of socket 0 uses row inversion": genoa().flipped(1 << 30, umc(2, 0x84)),
    "unlike in their ranks or rows": milan().flipped(1 << 8, umc(1, 0x30)),
    "unlike chip selects": genoa().flipped(1 << 8, umc(0, 0x44)),
    "missing or unlike": genoa().flipped(1, umc(0, 0x04)),
    "by a row bit": milan().flipped(1 << 14, umc(0, 0x20)),
    "closed page": xeon().flipped(1, xeon_channel(3, 0x87C)),
    "1 GiB interleave": xeon().flipped(3 << 6, xeon_channel(0, 0x854)),
    "NVDIMM": xeon().flipped(2, xeon_channel(4, 0x400)),
    "stacked": xeon().flipped(1 << 23, xeon_channel(1, 0x80)),
    "x16 chips": xeon(width=16),
    "node interleaving": xeon().flipped(8, ("pci", XEON_SAD, 0x64)),
    "6 channels, but 5": xeon().flipped(1 << 15, xeon_channel(2, 0x80)),
    "unlike in their offsets": xeon().flipped(1 << 4, xeon_channel(2, 0x94)),
    "unlike ranks": xeon(dimms=2).flipped(1 << 2, *each_xeon_channel(0x84)),
    "absent or used twice": xeon().flipped(1 << 16, *each_xeon_channel(0x130)),
    "has no rank for": xeon().flipped(1 << 31, *each_xeon_channel(0x108)),
    "hidden": xeon().flipped(1, ("pci", "0000:00:08.2", 0)),
}


@pytest.mark.parametrize("words", REFUSED)
def test_what_is_not_understood_is_refused_by_name(zebram, tmp_path, words):
    assert words in zebram("map", "show", REFUSED[words].save(tmp_path), status=2).stderr


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("register-dump-1", "register-dump-2", "upgrade ZebRAM"),
        ('"family": 25', '"family": "0x19"', "in decimal"),
        ('"family": 25', '"family": 21', "family 0x15"),
        ('"0x1000044"', "16777284", "no value of 32 bits"),
        ('"0x1000044"', '"0x101000044"', "no value of 32 bits"),
        ('"0x44"', '"44"', "no register's address"),
        ('"0x44"', '"0x044": "0x1", "0x44"', "two values"),
        ('"0/0/0"', '"0/0"', "like 0/1/7"),
        ("}}}", "}}", "bad JSON"),
        ("constructed", "x" * 5 * MIB, "limit of 4 MiB"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_file_is_explained(zebram, old, new, words):
    text = genoa().text()
    assert words in zebram("map", "show", "-", stdin=text.replace(old, new), status=2).stderr


@pytest.mark.parametrize(
    ("dump", "steps", "coupled", "guard_rows"),
    [
        (genoa(), set(), 0, 1),
        (milan(), {"mirror-ddr4", "invert"}, 32768, 1),
        (epyc(ZEN3, channels=2, ranks=1, dimm=REGISTERED_X8), {"invert"}, 0, 1),
        (epyc(ZEN3, channels=2, dimm=UNBUFFERED_X8), {"mirror-ddr4"}, 0, 1),
        (epyc(ZEN3, channels=2, ranks=1, dimm=0), {"mirror-ddr4", "invert"}, 32768, 1),
        (xeon(ranks=1, row_bits=15), {"invert"}, 0, 1),
        (xeon(ranks=1, width=4), {"invert"}, 32768, 1),
        (genoa().flipped(1 ^ 6, umc(0, 0x100)), set(), 0, 2),
        (genoa().flipped(2, umc(0, 0x100)), {"mirror-ddr3", "mirror-ddr4", "invert"}, 32768, 2),
    ],
    ids=["ddr5", "x4", "x8", "unbuffered", "blank", "xeon-x8", "xeon-x4", "lpddr", "unknown"],
)
def test_the_dimms_decide_the_defaults(show, dump, steps, coupled, guard_rows):
    found = show(dump)
    assert {step for view in found["views"] for step in view.split("+")} == steps | SCRAMBLING
    assert (found["coupled"], found["guard_rows"]) == (coupled, guard_rows)
    found = show(dump, ",views=none,coupled=no,guard-rows=3")
    assert (found["views"], found["coupled"], found["guard_rows"]) == (["plain"], 0, 3)


def test_a_plan_takes_the_guard_rows_of_its_map(zebram, tmp_path):
    lpddr = genoa().flipped(1 ^ 6, umc(0, 0x100)).save(tmp_path)
    plan = ("plan", "--json", "--map", lpddr, "--pool=4G-8G", "--domain=zebra:64M")
    assert json.loads(zebram(*plan).stdout)["guard_rows"] == 2
    assert json.loads(zebram(*plan, "--guard-rows=1").stdout)["guard_rows"] == 1


def test_a_shown_map_reads_back(zebram, tmp_path, show):
    dump = epyc(ZEN3, sockets=2, channels=2)
    table = zebram("map", "show", dump.save(tmp_path)).stdout
    assert json.loads(zebram("map", "show", "--json", "-", stdin=table).stdout) == show(dump)


def test_coupled_rows_of_unlike_banks(zebram, tmp_path):
    table = tmp_path / "table"
    table.write_text("zebram-map 1\nrun 0 256K 0-131071\nrun 32G 256K 0-65535 1\n")
    plan = ("plan", "--pool=32G-48G", "--domain=fenced:1G", "--map")
    zebram(*plan, f"{table},coupled=each")
    assert "holds both" in zebram(*plan, f"{table},coupled=yes", status=1).stderr


def copy_of(folder, dump, ram_end):
    (folder / "proc").mkdir(exist_ok=True)
    lines = "vendor_id : {vendor}\ncpu family : {family}\nmodel : {model}\n"
    (folder / "proc/cpuinfo").write_text(lines.format(**dump.cpu))
    (folder / "proc/iomem").write_text(f"100000000-{ram_end - 1:x} : System RAM\n")
    return "--root", folder


def test_detect_takes_the_registers_unasked(zebram, tmp_path):
    def detect(dump, ram_end=34 * GIB, status=0):
        dump.save(tmp_path)
        return zebram("map", "detect", "--json", *copy_of(tmp_path, dump, ram_end), status=status)

    def changed_parts(dump):
        after = json.loads(detect(dump).stdout)["fingerprint"].split()
        return [part.split(":")[0] for part in after if part not in found["fingerprint"]]

    found = json.loads(detect(milan()).stdout)
    assert found["map"] == "registers"
    assert any("two rows at once" in doubt for doubt in found["unconfirmed"])
    assert changed_parts(milan().flipped(1 << 20, ("df", "0/0/0", 0x3F8))) == ["registers"]
    assert changed_parts(milan().flipped(1, umc(1, 0xC8))) == ["registers"]
    assert changed_parts(milan().flipped(1, umc(1, 0x200))) == []
    assert "6-channel" in detect(REFUSED["6-channel"], status=1).stderr
    assert "no DRAM at 0x880000000" in detect(milan(), 40 * GIB, status=1).stderr


def test_a_xeons_registers_come_from_sysfs(zebram, tmp_path):
    dump, spaces = xeon(sockets=2, ranks=1, row_bits=15), defaultdict(lambda: bytearray(4096))
    wanted = json.loads(dump.text())["pci"]
    dump["pci", "0000:18:00.0", 0] = 0x15728086
    for (_, unit, address), value in dump.registers.items():
        struct.pack_into("<I", spaces[unit], address, value)
    for unit, space in spaces.items():
        config = tmp_path / "sys/bus/pci/devices" / unit / "config"
        config.parent.mkdir(parents=True)
        config.write_bytes(space)
    root = copy_of(tmp_path, dump, 50 * GIB)
    text = zebram("map", "registers", *root).stdout
    assert {
        unit: {address: hex(int(value, 16)) for address, value in values.items()}
        for unit, values in json.loads(text)["pci"].items()
    } == wanted
    assert "sockets: 2" in zebram("map", "show", "-", stdin=text).stdout
    assert "--map registers" in zebram("map", "detect", *root).stdout
    (tmp_path / "sys/bus/pci/devices/0000:00:08.2/config").write_bytes(spaces["0000:00:08.2"][:64])
    assert "run this as root" in zebram("map", "registers", *root, status=1).stderr
