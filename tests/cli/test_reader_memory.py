# SPDX-License-Identifier: GPL-2.0-or-later
"""Each reader of files stays within a small multiple of its input, with the worst that it takes."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from cli.test_swap_command import CONFIG_FILE, MANIFEST_FILE, Vm

BIN = Path(__file__).parents[2] / "build/bin"
KIB, MIB = 1 << 10, 1 << 20
MULTIPLE = 6
# The program and its libraries, and the most nodes that XML of any size may have.
BASE = 48 * MIB

# A child starts with its parent's peak, so a small process stands between pytest and the reader.
MEASURE = """
import json, resource, subprocess, sys
done = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss << 10
print(json.dumps([done.returncode, done.stderr[:1000], peak]))
"""

DOMAIN = "<domain type='kvm'><name>a</name><memory>9999</memory>"
MAP = ("map", "show"), 64 * MIB
XML = ("harden",), MIB
FLIPS = ("flips", "--record"), 64 * MIB
ADDRESSES = ("map", "decode", "--map", "skylake-1ch-2rank"), 256 * MIB

# The command and its limit, and a file's start, filling and end.
READERS = {
    "json objects": (*MAP, '{"row_bits":[', "{},", "{}]}"),
    "json string": (*MAP, '{"row_bits":["', "a", '"]}'),
    "json nesting": (*MAP, '{"a":', "[", ""),
    "profile": (*MAP, "zebram-map 1\nbank ", "7^8 ", ""),
    "table": (*MAP, "zebram-map 1\n", "run 1M 4K 0\n", ""),
    "msys": (*MAP, "map:naive:ddr3", ";   ", ""),
    "msys of 2016": (*MAP, "cntrl naive_ddr3\n", "\n", ""),
    "masks": (*MAP, "0x2040\n", "a line of a log\n", ""),
    "dramdig": (*MAP, "=== bank addr funs (1): ===\n", "6, 13,\n", ""),
    "amdre": (*MAP, "Address Function: 0x2040 seems to be valid.\n", "DEBUG 0x2040\n", ""),
    "addresses": (*ADDRESSES, "", "0\n", "?"),
    "xml elements": (*XML, DOMAIN, "<a/>b", "</domain>"),
    "xml attributes": (*XML, DOMAIN, "<a b='1' c='1' d='1'/>", "</domain>"),
    "xml comments": (*XML, DOMAIN, "<!---->a<?a?>", "</domain>"),
    "xml with most nodes": (*XML, DOMAIN, "<a/>" + "b" * 13, "</domain>"),
    "flips": (*FLIPS, '{"flips":[', "{},", "{}]}"),
    "flips with most values": (*FLIPS, '{"a":[' + "{}," * 57000 + "0," * 270000, " ", "0]}"),
    "host.conf": (("pool", "config", "--config"), 64 * KIB, "", "\n", "?"),
    "throttle.conf": (("throttle", "plan", "--config"), 64 * KIB, "", "\n", "?"),
}


def fill(path, size, start, filling, end):
    path.write_text(start + filling * ((size - len(start + end)) // len(filling)) + end)


def check(size, *command):
    output = subprocess.check_output([sys.executable, "-Sc", MEASURE, *command])
    status, complaint, peak = json.loads(output)
    assert status in (0, 1, 2) and "larger than the limit" not in complaint, complaint
    assert "zebram --help" not in complaint and "option" not in complaint
    assert peak <= BASE + MULTIPLE * size


@pytest.mark.parametrize("most", [8 * MIB, pytest.param(None, marks=pytest.mark.long)])
@pytest.mark.parametrize("reader", READERS)
def test_zebram(tmp_path, reader, most):
    command, limit, *parts = READERS[reader]
    # Hardening makes XML longer, and the limit is for the result too.
    size = min(limit, most or limit) - 2 * KIB
    fill(tmp_path / "input", size, *parts)
    check(size, BIN / "zebram", *command, tmp_path / "input")
    (tmp_path / "input").unlink()


def test_a_flip_table(tmp_path):
    fill(tmp_path / "input", 8 * MIB, "", "\n", "1+\n")
    check(8 * MIB, BIN / "zebram-bench", "flips", tmp_path / "input")


@pytest.mark.parametrize("length", [4, 40])
def test_smbios(tmp_path, length):
    structure = bytes([17, length]).ljust(length, b"\1") + b"\0\0"
    table = tmp_path / "sys/firmware/dmi/tables/DMI"
    table.parent.mkdir(parents=True)
    table.write_bytes(structure * (16 * MIB // len(structure)))
    (tmp_path / "proc").mkdir()
    (tmp_path / "proc/cpuinfo").write_text("vendor_id : GenuineIntel\ncpu family : 6\nmodel : 60\n")
    check(16 * MIB, BIN / "zebram", "map", "detect", "--root", tmp_path)


@pytest.mark.parametrize("file", [CONFIG_FILE, MANIFEST_FILE])
def test_the_guests_command(tmp_path, program, file):
    Vm(tmp_path, program).write(file, "\n" * (16 * KIB - 1) + "?")
    check(16 * KIB, BIN / "zebram-swap", "enable", "--dry-run", "--root", tmp_path)
