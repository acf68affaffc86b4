# SPDX-License-Identifier: GPL-2.0-or-later
"""zebram map detect and the fingerprint, on made-up copies of /proc and /sys."""

import json
import struct

import pytest

from dumps import epyc

GIB = 1 << 30
DDR3, DDR4, DDR5 = 0x18, 0x1A, 0x22
HASWELL, SKYLAKE, RAPTOR, XEON = (("GenuineIntel", 6, model) for model in (0x3C, 0x9E, 0xB7, 0x55))
ZEN3, ZEN4, EPYC = (("AuthenticAMD", 0x19, model) for model in (0x21, 0x61, 0x01))
COMET, ICE_LAKE, BROADWELL_EP = (("GenuineIntel", 6, model) for model in (0xA5, 0x6A, 0x4F))
NAPLES = ("AuthenticAMD", 0x17, 0x01)
UNBUFFERED = 1 << 14
PAIR = ["ChannelA-DIMM0", "ChannelB-DIMM0"]
FOUR = [*PAIR, "ChannelA-DIMM1", "ChannelB-DIMM1"]
UNKNOWN, FLASH = 0x02, 0x09


def device(slot, gib, ranks, kind, detail=0, part=""):
    fields = bytearray(0x22)
    fields[:2] = 17, len(fields)
    struct.pack_into("<H", fields, 0x0C, min(gib << 10, 0x7FFF))
    struct.pack_into("<BBBH", fields, 0x10, 1, 0, kind, detail)
    fields[0x1A] = 2 if part else 0
    struct.pack_into("<BI", fields, 0x1B, ranks, gib << 10)
    return bytes(fields) + "\0".join(filter(None, (slot, part))).encode() + b"\0\0"


def host(cpu=HASWELL, slots=PAIR, gib=8, ranks=2, kind=DDR3, *, hole=3 * GIB, more=b"", flags=""):
    end = len(slots) * gib * GIB + 4 * GIB - hole
    return {
        "proc/cpuinfo": "vendor_id\t: {}\ncpu family\t: {}\nmodel\t\t: {}\n".format(*cpu)
        + f"model name\t: Made up\nflags\t\t: fpu {flags}\n",
        "proc/iomem": "00001000-0009fbff : System RAM\n000a0000-000bffff : PCI Bus 0000:00\n"
        f"00100000-{hole - (64 << 20) - 1:08x} : System RAM\n  01000000-01ffffff : Kernel code\n"
        f"{hole:08x}-feafffff : PCI Bus 0000:00\n100000000-{end - 1:x} : System RAM\n",
        "sys/firmware/dmi/tables/DMI": b"\0\4\0\0\0\0"
        + device("Empty", 0, 0, 2)
        + b"".join(device(slot, gib, ranks, kind) for slot in slots)
        + more,
        "sys/class/dmi/id/bios_version": "1.0\n",
    }


@pytest.fixture
def detect(zebram, tmp_path):
    def run(files, *args, status=0, command="detect"):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return zebram("map", command, "--root", tmp_path, *args, status=status)

    return run


@pytest.fixture
def report(detect):
    return lambda files: json.loads(detect(files, "--json", status=None).stdout)


@pytest.mark.parametrize(
    ("files", "spec"),
    [
        (host(), "ivyhaswell-2ch-1dimm-2rank,hole=0xc0000000,top=0x400000000"),
        (host(slots=["DIMM_A1", "DIMM_A2"]), "ivyhaswell-1ch-2dimm-2rank,"),
        (host(SKYLAKE, ["ChannelB-DIMM1"], 8, 1, DDR4), "skylake-family-1ch-1rank,"),
        (host(SKYLAKE, FOUR, 8, 1, DDR4), "skylake-family-2ch-2dimm-1rank,"),
        (host(SKYLAKE, FOUR, 16, 2, DDR4), "skylake-family-2ch-2dimm-2rank,"),
        (host(RAPTOR, ["DDR5-A2"], 16, 1, DDR5), "raptorlake-1dimm-1rank-16g,"),
        (
            host(RAPTOR, [f"Controller{n}-ChannelA-DIMM0" for n in (0, 1)], 32, 2, DDR5),
            "alder-raptorlake-ddr5-2ch,",
        ),
        (host(ZEN3, ["DIMM 1"], 32, 2, DDR4), "zen3-1dimm-2rank-32g,offset=0x40000000"),
        (host(ZEN4, ["DIMM 1"], 8, 1, DDR5, hole=2 * GIB), "zen4-1dimm-1rank-8g,offset=0x80000000"),
    ],
)
def test_proposes_a_profile_with_its_board(detect, report, files, spec):
    assert report(files)["map"].startswith(spec)
    done = detect(files)
    assert f"--map {spec}" in done.stdout
    assert "unconfirmed  the functions were not measured" in done.stdout
    assert not done.stderr


def test_prefers_the_host_bridge_to_a_guess(report):
    def doubts(found):
        return " ".join(found["unconfirmed"])

    files = host()
    assert "host bridge does not show" in doubts(report(files))
    config = bytearray(256)
    struct.pack_into("<Q", config, 0x90, 0x3FF000001)
    struct.pack_into("<I", config, 0xBC, 0xC0000001)
    files["sys/bus/pci/devices/0000:00:00.0/config"] = bytes(config)
    files["proc/iomem"] = files["proc/iomem"].replace("43fffffff", "43effffff")
    found = report(files)
    assert found["board"] == "hole=0xc0000000,top=0x3ff000000"
    assert "host bridge" not in doubts(found)
    assert "not RAM here" not in doubts(found)
    assert "two channels are assumed" in doubts(report(host(slots=["XMM1", "XMM3"])))


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (host(EPYC), "zebram map registers"),
        (host(XEON), "zebram map firmware"),
        (host(ZEN3, PAIR, 32, 2, DDR4), "no profile covers this CPU with 2 x 1"),
        (host(slots=[*PAIR, "ChannelA-DIMM1"]), "not spread evenly"),
        (host(more=device("Odd", 4, 2, DDR3)), "'Odd' differ in size"),
        (host(ranks=0), "known size and rank count"),
        (host(gib=16), "covers only"),
        ({**host(), "sys/firmware/dmi/tables/DMI": b"\x11\xff\0\0"}, "shows no DIMMs"),
        ({**host(), "proc/iomem": "00000000-00000000 : System RAM\n"}, "run this as root"),
        ({**host(gib=4), "proc/iomem": host()["proc/iomem"]}, "where this host has RAM"),
    ],
)
def test_does_not_guess(detect, files, words):
    done = detect(files, "--json", status=1)
    assert words in done.stderr
    assert json.loads(done.stdout)["map"] is None


@pytest.mark.parametrize(
    ("files", "told", "not_told"),
    [
        (host(ICE_LAKE, kind=DDR4), ["zebram map firmware"], ["stated", "DRAMA"]),
        (host(EPYC, kind=DDR4), ["zebram map registers"], ["stated", "DRAMA"]),
        (host(XEON, kind=DDR4), ["zebram map registers", "zebram map firmware"], ["stated"]),
        (host(BROADWELL_EP, kind=DDR4), ["zebram map report"], ["row-span", "DRAMA", "firmware"]),
        (host(COMET, kind=DDR4), ["DRAMA", "map verify", "row-span=SIZE,hole=0xc0000000,"], []),
        (host(NAPLES, list("ABCDEF"), kind=DDR4), ["row-span=SIZE,offset="], ["DRAMA"]),
        (host(NAPLES, gib=64, kind=DDR4), ["zebram map report"], ["row-span"]),
        (host(COMET, flags="hypervisor"), ["bare machine", "--virtual-rows"], ["DRAMA"]),
        (host(gib=16), ["covers only", "failing that", "DRAMA"], []),
    ],
)
def test_a_host_without_a_map_is_told_only_ways_that_work(detect, files, told, not_told):
    error = detect(files, status=1).stderr
    assert [words for words in told + not_told if words in error] == told


def test_the_report_has_the_facts_and_no_serial_numbers(detect):
    fields = bytearray(device("", 16, 2, DDR4)[:0x22])
    fields[0x17:0x1B] = 2, 3, 4, 5  # the maker, serial number, asset tag and part number
    files = host(COMET, more=fields + b"Slot 3\0Maker\0SECRET1\0SECRET2\0PART-9\0\0")
    files["proc/cpuinfo"] += "ppin\t\t: SECRET3\n"
    for name in "board_serial", "product_serial", "product_uuid", "chassis_asset_tag":
        files[f"sys/class/dmi/id/{name}"] = "SECRET4\n"
    files["proc/sys/kernel/hostname"] = "SECRET5\n"
    files["proc/sys/kernel/osrelease"] = "6.12.1\n"
    text = detect(files, command="report").stdout
    assert "SECRET" not in text
    found = json.loads(text)
    assert (found["kernel"], found["firmware"], found["cpu"]["model"]) == ("6.12.1", "1.0", 0xA5)
    assert found["dimms"][2]["model"] == "Maker PART-9"
    assert found["layout"]["ram"][-1] == [4 * GIB, 13 * GIB]
    assert "no map is known" in found["detection"]["refusal"]


def test_the_reports_registers_are_a_map(detect, zebram, tmp_path):
    dump = epyc()
    files = {**host(dump.cpu.values()), "registers.json": dump.text()}
    sent = json.loads(detect(files, command="report").stdout)["registers"]
    shown = zebram("map", "show", "-", stdin=json.dumps(sent)).stdout
    assert shown == zebram("map", "show", tmp_path / "registers.json").stdout


def chip(kind, size, use=3):
    """A memory device with a raw size field, then the array that it belongs to."""
    fields = bytearray(device("ROM", 0, 0, kind))
    struct.pack_into("<H", fields, 0x04, 0x60)
    struct.pack_into("<H", fields, 0x0C, size)
    return bytes(fields) + struct.pack("<BBHBB", 16, 6, 0x60, 3, use) + b"\0\0"


@pytest.mark.parametrize(
    ("more", "is_dimm"),
    [
        (chip(FLASH, 16), False),
        (chip(FLASH, 0xFFFF), False),
        (chip(UNKNOWN, 0x8000 | 4096), False),
        (chip(UNKNOWN, 1024, use=5), False),
        (chip(UNKNOWN, 1024), True),
        (chip(FLASH, 2048), True),
        (chip(DDR3, 2048, use=5), True),
    ],
)
def test_a_flash_chip_is_not_a_dimm(report, more, is_dimm):
    plain, found = report(host()), report(host(more=more))
    assert found["map"] == (None if is_dimm else plain["map"])
    assert len(found["dimms"]) == 2 + is_dimm
    # Saved fingerprints have the chip in them, and must go on matching.
    assert found["fingerprint"] != plain["fingerprint"]


def with_one_dimm(cpu, gib, ranks, kind, **facts):
    table = device("ChannelA-DIMM0", gib, ranks, kind, **facts)
    return {**host(cpu, ["one"], gib), "sys/firmware/dmi/tables/DMI": table}


@pytest.mark.parametrize(
    ("files", "views"),
    [
        (with_one_dimm(HASWELL, 8, 2, DDR3, detail=UNBUFFERED), "mirror-ddr3+scramble-bit3"),
        (with_one_dimm(HASWELL, 8, 2, DDR3), ""),
        (with_one_dimm(SKYLAKE, 16, 2, DDR4, detail=UNBUFFERED), "mirror-ddr4+scramble-bit3"),
        (with_one_dimm(SKYLAKE, 16, 1, DDR4, detail=UNBUFFERED), "scramble-bit3"),
        (with_one_dimm(SKYLAKE, 16, 1, DDR4), "invert+scramble-bit3"),
        (with_one_dimm(RAPTOR, 32, 2, DDR5), "scramble-bit3"),
    ],
)
def test_the_dimms_choose_the_views(report, files, views):
    assert report(files)["map"].partition(",views=")[2] == (views and views + "+scramble-parity")


@pytest.mark.parametrize(
    ("gib", "part", "verdict"),
    [
        (8, "M471A1G44AB0-CWE", "has x16"),
        (8, "HMAA1GS6CJR6N-XN", "has x16"),
        (8, "4ATF1G64HZ-3G2E1", "has x16"),
        (4, "", "may have x16"),
        (4, "M378A5143EB1-CPB", "fits"),
        (8, "HMA81GS6AFR8N-UH", "fits"),
        (8, "", "doubtful"),
        (16, "", "fits"),
    ],
)
def test_ddr4_of_8_banks_gets_no_profile_of_16(detect, gib, part, verdict):
    done = detect(with_one_dimm(SKYLAKE, gib, 1, DDR4, part=part), status=int("x16" in verdict))
    assert verdict in done.stderr or "--map skylake" in done.stdout
    assert ("label says x16" in done.stdout) == (verdict == "doubtful")


def test_warns_inside_a_vm(detect):
    assert "itself a VM" in detect(host(flags="hypervisor")).stderr


@pytest.mark.parametrize(
    ("files", "parts"),
    [
        (host(SKYLAKE), ["cpu"]),
        (host(ranks=1), ["dimms"]),
        (host(slots=["ChannelA-DIMM0", "ChannelA-DIMM1"]), ["dimms"]),
        ({**host(), "sys/class/dmi/id/bios_version": "1.1"}, ["firmware"]),
        (host(hole=2 * GIB), ["layout"]),
        ({**host(), "sys/firmware/acpi/tables/SLIT": "two nodes"}, ["layout"]),
        ({**host(), "proc/iomem": host()["proc/iomem"].replace("bbffffff", "bbff0fff")}, []),
    ],
)
def test_the_fingerprint_follows_what_decides_the_map(report, files, parts):
    before = report(host())["fingerprint"].split()
    after = report(files)["fingerprint"].split()
    assert [part.split(":")[0] for part in after if part not in before] == parts
