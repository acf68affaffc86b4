# SPDX-License-Identifier: GPL-2.0-or-later
"""Other tools' maps, tables and the stated map."""

import json

import pytest

FUNCTIONS = [(6, 13), (14, 18), (15, 19), (16, 20), (17, 21)]
MASKS = [sum(1 << bit for bit in bits) for bits in FUNCTIONS]
ROWS = "18-35"
DEBUG = " DEBUG     2025-03-04 05:06:07:"
INFO = "\x1b[32m INFO \x1b[0m     2025-03-04 05:06:07:"
OUTPUTS = {
    "drama": "reduced to 5 functions\nBits: 2, sz=5\n"
    + "".join(f"{a} {b}  (Correct: 87%)\n" for a, b in FUNCTIONS)
    + "Bits: 3, sz=0\nFinishing\n",
    "dare": "Found 5 functions (up to 10 bits):\n"
    + "".join(f"{1 << a | 1 << b:#012x} ({b} {a})\n" for a, b in FUNCTIONS)
    + "XOR of all found functions:\n0x00003fe040 (21 20 19 18 17 16 15 14 13 6)\n",
    "rhohammer": "=== BANK bits ===\n6, 13, 14, 15\n=== The 5 bank function ===\n"
    + "".join(f"( {a}, {b} )\n" for a, b in FUNCTIONS)
    + "[+] done!\n",
    "dramdig": "32 banks\n12 piles\n=== bank addr funs (5): ===\n"
    + "".join(f"{a}, {b}, \n" for a, b in FUNCTIONS)
    + f" === row bits: (18) ===\n{', '.join(map(str, range(18, 36)))}, \n"
    + " === column bits: (13)===\n0, 1, 2, 3, 4, 5, 7, 8, 9, 10, 11, 12, 13, \n93 seconds\n",
    "amdre": f"{DEBUG} Found 2 non-unified address functions:\n"
    + f"{DEBUG} \t0xcc000\n{DEBUG} \t0x2040\n"
    + f"{INFO} Found 5 address functions.\n"
    + "".join(f"{INFO} Address Function: {mask:#x} seems to be valid.\n" for mask in MASKS),
    "trrespass": "".join(f"{mask:#x}\n" for mask in MASKS) + "0xffffc0000\n",
    "blacksmith": json.dumps(
        {
            "row_bits": list(range(29, 17, -1)),
            "col_bits": list(range(12, -1, -1)),
            "bank_bits": FUNCTIONS[::-1],
        }
    ).replace(', "', ',\n"'),
}
OLD_MSYS = "cntrl intel_ivy\nroute x86_generic\nremap r3x0\nroute_opts 1,0xe0000000,4294967296\n"
TABLE = "zebram-map 1\nrun 1M 24K 10-19\nrun 0x200000 12K 5 1\nrun 3M 12K 5 1\n"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "found.txt"


def functions(zebram, *args, **options):
    return json.loads(zebram("map", *args, "--json", **options).stdout)["functions"]


@pytest.mark.parametrize("tool", OUTPUTS)
def test_every_tool_gives_the_known_map_however_saved(zebram, file, tool):
    known = functions(zebram, "show", "skylake-1ch-2rank")
    text = OUTPUTS[tool]
    rows = [] if tool in ("trrespass", "dramdig") else ["--row-bits", ROWS]
    for content in (
        text.encode(),
        f"```text\n{text}\n```\n".encode(),
        text.replace("\n", "\r\n").encode("utf-8-sig"),
        text.upper().encode("utf-16"),
        ("# mine\n" + text.replace("\n", " # 7 8\n\n\t").replace(" ", " \t")).encode(),
    ):
        file.write_bytes(content)
        assert functions(zebram, "import", file, *rows) == known
    assert functions(zebram, "show", f"{file},row={ROWS}") == known
    profile = zebram("map", "import", *rows, stdin=text).stdout
    assert functions(zebram, "show", "-", stdin=profile) == known


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (OLD_MSYS, "map:intel:ivyhaswell:pcibase=3584m:tom=4g;remap:rasxor:bit=3:mask=1"),
        (
            "rank\ndimm\nroute_opts 3, 2147483648, 8589934592\nremap r3x210\n"
            "route x86_generic\ncntrl intel_sandy",
            "map:intel:sandy:2dimm:2rank:pcibase=2g:tom=8176m;remap:rasxor:bit=3:mask=7",
        ),
        (
            "cntrl intel_haswell\nchan\nroute x86_generic\nroute_opts 2,3G,8G\nremap r3x21",
            "map:intel:ivyhaswell:2chan;remap:rasxor:bit=3:mask=6",
        ),
        ("cntrl naive_ddr3\nroute passthru\nroute_opts 1,3G,8G\nremap none", "map:naive:ddr3"),
        ("cntrl naive_ddr4", "map:naive:ddr4"),
    ],
    ids=range(5),
)
def test_the_msys_of_2016_means_what_todays_does_however_saved(zebram, old, new):
    expected = zebram("map", "import", stdin=new.encode()).stdout
    for content in (
        old.encode(),
        old.upper().replace("\n", "\r\n").encode("utf-16"),
        ("# mine\n" + old.replace(" ", " \t").replace("\n", " # chan\n\n ")).encode("utf-8-sig"),
    ):
        assert zebram("map", "import", stdin=content).stdout == expected


@pytest.mark.parametrize("last", [0x3FC0, 0x1FFFC0040, 0x155556000])
def test_a_long_last_function_is_not_taken_for_the_row(zebram, last):
    masks = [*MASKS[1:], last]
    text = "".join(f"{mask:#x}\n" for mask in masks)
    assert functions(zebram, "import", "--row-bits", ROWS, stdin=text)["bank"] == masks
    assert "no row bits" in zebram("map", "import", stdin=text, status=2).stderr


@pytest.mark.parametrize("address", ["0000000000200000", "010", "2000b", "00ff0000"])
def test_an_address_that_may_be_hexadecimal_is_not_guessed(zebram, address):
    decode = ("map", "decode", "--map", "skylake-1ch-2rank")
    done = zebram(*decode, stdin=f"0\n{address}", status=2)
    assert f":2: '{address}'" in done.stderr and "0x" in done.stderr and not done.stdout
    assert f"\n{int(address, 16):#x}," in zebram(*decode, stdin=f"0x{address}").stdout


def test_reads_real_files(zebram, outside_data):
    published = json.loads((outside_data / "dram/mappings.json").read_text())["mappings"]
    entries = {entry["id"]: entry for entry in published}
    formats = outside_data / "dram/formats"
    specs = {f"blacksmith-{path.stem}": path for path in formats.glob("blacksmith/*.json")}
    specs["banks-rhohammer-example"] = f"{formats}/rhohammer_output.txt,row=18-33"
    assert len(specs) >= 4
    for name, spec in specs.items():
        ours, entry = functions(zebram, "import", spec), entries[name]
        assert set(map(hex, ours["bank"])) == set(entry["functions"]["unlabelled"])
        if "blacksmith" in name:
            assert list(map(hex, ours["row"])) == entry["row_bits"]


def test_a_map_of_the_low_bits_places_no_real_memory(zebram, file):
    done = zebram("map", "import", stdin=OUTPUTS["blacksmith"])
    assert "only the low address bits" in done.stderr
    file.write_text(done.stdout)
    config = ["pool", "config", "--config", file.with_name("host.conf"), "--size", "2M", "--map"]
    assert "only the low address bits" in zebram(*config, f"{file},board=flat", status=2).stderr
    assert "where this board" in zebram(*config, f"{file},row=18-33", status=2).stderr
    zebram(*config, f"{file},row=18-33,hole=3G,top=16G")


def test_warns_of_row_bits_in_another_order(zebram):
    falling = ",".join(map(str, range(33, 17, -1)))
    assert "lowest" in zebram("map", "import", "--row-bits", falling, stdin=OUTPUTS["dare"]).stderr
    assert not zebram("map", "import", "--row-bits", ROWS, stdin=OUTPUTS["dare"]).stderr


@pytest.mark.parametrize(
    ("text", "rows", "line", "cause"),
    [
        (OUTPUTS["drama"], None, 7, "no row bits"),
        (OUTPUTS["drama"].replace("15 19 ", "Lost"), ROWS, 7, "missing function"),
        (OUTPUTS["drama"].replace("15 19", "14 22"), ROWS, 5, "singular"),
        (OUTPUTS["drama"].replace("15 19", "15 48"), ROWS, 5, "from 3 to 47"),
        (OUTPUTS["drama"].replace("15 19", "15 36"), ROWS, 5, "above the row bits"),
        (OUTPUTS["dare"].replace("(18 14)", "(18 15)"), ROWS, 3, "differ"),
        (OUTPUTS["trrespass"].replace("0xffffc0000\n", ""), None, 5, "no row bits"),
        (OUTPUTS["trrespass"].replace("0xffffc", "0xfffffffc"), None, 6, "limit of 24"),
        (OUTPUTS["trrespass"].replace("0x2040", "0x2041"), None, 1, "from 3 to 47"),
        ("0x2040\n" * 30, None, 25, "limit of 24"),
        (OUTPUTS["blacksmith"].replace("[15, 19]", "[14, 18]"), None, 3, "singular"),
        (OUTPUTS["blacksmith"].replace("[15, 19], ", ""), None, 1, "need 27 functions"),
        (OUTPUTS["blacksmith"].replace("[15, 19]", "[15, 99]"), None, 3, "99 is not an address"),
        (OUTPUTS["blacksmith"].replace("col_bits", "columns"), None, 3, "no list of col_bits"),
        (OUTPUTS["blacksmith"][:-3], None, 3, "bad JSON"),
        (OUTPUTS["dramdig"].replace("15, 19, \n", ""), None, 3, "5 bits of the bank are announced"),
        (OUTPUTS["dramdig"].replace("34, 35, ", ""), None, 9, "but 16 follow"),
        (OUTPUTS["dramdig"] * 2, None, 16, "a second result"),
        (OUTPUTS["amdre"] * 2, ROWS, 10, "a second result"),
        (OUTPUTS["amdre"].replace("be valid", "be invalid"), ROWS, 9, "no function"),
        (OUTPUTS["amdre"].replace("0x88000 seems to be ", "0x88000 is in"), ROWS, 9, "missing"),
        (OLD_MSYS.replace("ivy", "atom"), None, 1, "give intel_sandy"),
        (OLD_MSYS.replace("1,0x", "0x"), None, 4, "route_opts takes"),
        (OLD_MSYS.replace("route_opts", "#"), None, 2, "add route_opts"),
        (OLD_MSYS + "chan 4", None, 5, "the key alone"),
        (OLD_MSYS + "remap none", None, 5, "twice"),
        (TABLE + "run 3M 4K 0", None, 5, "before the last one ends"),
        (TABLE + "run 4M 2K 0-1", None, 5, "spans several rows"),
        (TABLE + "run 4M 4K 0-16000000", None, 5, "over the limit"),
        (TABLE + "run 4M 4K", None, 5, "not a run"),
        (TABLE + "row 18-30", None, 5, "no two of them"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_bad_map_is_named_with_file_line_and_cause(zebram, file, text, rows, line, cause):
    file.write_text(text)
    done = zebram("map", "import", file, *(["--row-bits", rows] if rows else []), status=2)
    assert f"{file}:{line}: " in done.stderr
    assert cause in done.stderr
    assert not done.stdout


def test_a_table_decodes_to_what_it_knows(zebram, file):
    for text in TABLE, zebram("map", "show", "-", stdin=TABLE).stdout:
        file.write_text(text)
        lines = zebram("map", "decode", "--map", file, stdin="0x106000\n3M").stdout.splitlines()
        assert lines[1:] == ["0x106000,0,,,,11,", "0x300000,1,,,,5,"]
    report = json.loads(zebram("map", "decode", "--map", file, "--json", stdin="3M").stdout)
    assert (report["addresses"][0]["row"], report["addresses"][0]["bank"]) == (5, None)
    assert "not DRAM" in zebram("map", "decode", "--map", file, stdin="0", status=2).stderr


def test_published_xeon_row_bits_are_planned_or_refused(zebram, file):
    head = "zebram-map 1\nboard flat\n"
    file.write_text(head + "column 3-12\nbank 13^20 17^21 18^22 19^23\nrow 14-16 20 28 21-27 29-33")
    assert zebram("map", "decode", "--map", file, stdin="256M").stdout.endswith(",16,0\n")
    zebram("plan", "--map", file, "--pool", "4G-8G", "--domain", "zebra:1G")
    file.write_text(
        head + "column 3-5 14 19 23-27\nbank 6^20 7^21 8^22 9^28\nrow 15-18 20-22 28 10-13 29-33"
    )
    assert "spans several rows" in zebram("map", "show", file, status=2).stderr


def test_a_stated_map_is_for_fenced_domains_and_says_what_it_rests_on(zebram):
    plan = ["plan", "--map", "stated,row-span=2M,offset=2G", "--pool", "64G-512G", "--domain"]
    for form in [], ["--json"], ["--svg"]:
        assert "the operator's statement" in zebram(*plan, "fenced:64G", *form).stdout
    assert "takes 44 GiB" in zebram(*plan, "fenced:400G", status=1).stderr
    assert "use the fenced policy" in zebram(*plan, "zebra:1G", status=2).stderr
    assert "knows no row" in zebram("map", "decode", *plan[1:3], stdin="0", status=1).stderr
