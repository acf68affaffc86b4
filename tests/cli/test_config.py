# SPDX-License-Identifier: GPL-2.0-or-later
"""host.conf, and what the pool and domain commands refuse before they need the module."""

import json
import re

import pytest

MAP = "haswell-2ch-1dimm-2rank,hole=2G,top=8G"
GOOD = f"version = 1\nmap = {MAP}\npool-size = 1G\n"
GIB = 1 << 30


@pytest.fixture
def path(tmp_path):
    return tmp_path / "host.conf"


@pytest.fixture
def config(zebram, path):
    return lambda *args, **options: zebram("pool", "config", "--config", path, *args, **options)


@pytest.fixture
def read(config, path):
    def parse(content=None):
        if content:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return json.loads(config("--json").stdout)

    return parse


def test_written_settings_read_back(config, read):
    config("--map", MAP, "--range", "6G-7G", "--range", "4G-5G", "--range", "4608M-5G")
    assert read()["map"] == MAP
    assert read()["pool_ranges"] == [[4 * GIB, GIB], [6 * GIB, GIB]]


def test_the_policy_outlives_a_new_map_and_pool(config, read, path):
    assert read(GOOD)["unhardened"] == "allow"
    config("--unhardened", "fence")
    path.write_text(path.read_text() + "unhardened-guard-rows = 2\nunhardened-throttle = yes\n")
    config("--map", MAP, "--size", "2G")
    assert read()["unhardened"] == "fence"
    assert "unhardened-guard-rows = 2\nunhardened-throttle = yes\n" in path.read_text()
    assert "allow, refuse or fence" in config("--unhardened", "no", status=2).stderr


def test_a_change_keeps_other_settings_and_the_old_file(config, read, path):
    path.write_text("# my notes\n" + GOOD)
    config("--range", "4G-6G")
    assert (read()["map"], read()["pool_ranges"]) == (MAP, [[4 * GIB, 2 * GIB]])
    assert path.with_suffix(".conf.old").read_text() == "# my notes\n" + GOOD


@pytest.mark.parametrize(
    "content",
    [
        GOOD.replace("\n", "\r\n"),
        GOOD.encode("utf-8-sig"),
        GOOD.encode("utf-16"),
        GOOD.rstrip(),
        GOOD.replace(" = ", "="),
        GOOD.replace(" ", "\N{NO-BREAK SPACE}"),
        f'# notes\n\n\tPOOL_SIZE\t= 1024 MiB  # enough\n Map = "{MAP}"\nVersion = 1\n',
    ],
    ids=["crlf", "bom", "utf-16", "unterminated", "tight", "pasted", "loose"],
)
def test_spelling_does_not_matter(read, content):
    assert read(content) == read(GOOD)


@pytest.mark.parametrize("size", ["1GB", "1 gb", "1GiB", "1.0G", "0x40000000", "1073741824 B"])
def test_a_size_is_read_as_people_type_it(read, size):
    assert read(GOOD.replace("1G", size)) == read(GOOD)


def test_a_maps_parameters_take_the_same_sizes(read):
    typed = read(GOOD.replace(MAP, MAP.replace("8G", "8GB").replace("2G", "1.75 gib")))
    assert typed["map_identity"] == read(GOOD.replace("2G", "1792M"))["map_identity"]


@pytest.mark.parametrize("size", ["1.024M", "1,5G", "1.G", "1GG", "-1G", "0x1.8G", "16777216T"])
def test_a_doubtful_size_is_refused(config, path, size):
    path.write_text(GOOD.replace("1G", size))
    assert f"pool-size: '{size}'" in config(status=2).stderr


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no version"),
        ("[new syntax]\nversion = 2\n", ":2: version 2 is newer"),
        ("version = one\n", ":1: version: 'one' is not a number"),
        ("version = 1\npool-size = 1G\n", "no map"),
        (f"version = 1\nmap = {MAP}\n", "neither a size nor ranges"),
        (GOOD + "pool-range = 4G-5G\n", "both a size and ranges"),
        (GOOD + "pool-size = 2G\n", ":4: pool-size: given twice"),
        (GOOD + "poolsize = 2G\n", ":4: poolsize: unknown setting"),
        (GOOD + "fingerprint = mine\n", ":4: fingerprint: not a fingerprint"),
        (GOOD + "pool-range\n", ":4: pool-range: no value"),
        (GOOD.replace("1G", "1025M"), "multiple of 2M"),
        (GOOD.replace("size = 1G", "range = 1M-1G"), "not aligned"),
        (GOOD.replace("size = 1G", "range = 1G-5G"), "no DRAM at 0x80000000"),
        (GOOD.replace(MAP, "haswell-2ch-1dimm-2rank"), "where this board puts its memory"),
        (GOOD.replace("1G", "8G"), "the map describes only 8 GiB"),
        (GOOD.replace("hole=2G,top=8G", "board=amd,offset=1G"), "functions are for board=intel"),
        (GOOD.replace(MAP, "zen3-1dimm-2rank-32g,board=intel,hole=2G,top=8G"), "for board=amd"),
        (GOOD + "rows = imaginary\n", ":4: rows: 'imaginary' is not a kind of rows"),
        (GOOD.replace(MAP, "unheard-of"), "no such profile"),
        pytest.param(GOOD + "#" * 70000, "larger than the limit", id="huge"),
    ],
)
def test_bad_file_is_named_with_its_fault(config, path, content, message):
    path.write_text(content)
    error = config(status=2).stderr
    assert message in error
    assert str(path) in error


@pytest.mark.parametrize(
    ("bits", "status"),
    [
        (range(17, 33), 0),
        ([17, 18, 19, 20, 28, *range(21, 28), *range(29, 33)], 0),
        (range(32, 16, -1), 2),
    ],
    ids=["rising", "one-out-of-turn", "falling"],
)
def test_row_bits_must_not_run_downwards(config, path, bits, status):
    file = path.with_name("my.map")
    rows = " ".join(map(str, bits))
    file.write_text(f"zebram-map 1\nboard flat\ncolumn 3-12\nbank 13-16\nrow {rows}\n")
    done = config("--map", file, "--size", "1G", status=status)
    assert ("list the lowest first" in done.stderr) == bool(status)


def test_coupled_rows_need_their_twins_in_the_pool(config):
    low = ["--map", "haswell-2ch-1dimm-2rank,hole=3G,top=16G,coupled=yes", "--range", "5G-6G"]
    assert "together with its twin" in config(*low, status=2).stderr
    config(*low, "--range", "10G-11G", status=2)
    config(*low, "--range", "13G-14G")


def test_virtual_rows_are_recorded_only_when_named(config, read):
    assert not read(GOOD)["virtual_rows"]
    assert "rows = virtual" in config("--virtual-rows").stdout
    config("--size", "2G")
    assert read()["virtual_rows"]


def test_bad_change_leaves_the_file(config, path):
    path.write_text(GOOD)
    config("--size", "lots", status=2)
    config("--map", "unheard-of", status=2)
    assert path.read_text() == GOOD


def test_a_map_is_never_guessed(zebram, path):
    done = zebram("pool", "reserve", "--config", path, "--size", "1G", "--save", status=1)
    assert "never guessed" in done.stderr
    assert not path.exists()


def test_a_changed_host_is_refused_until_accepted(zebram, config, path):
    config("--map", MAP, "--size", "1G")
    bound = path.read_text()
    config("--size", "1G")
    assert path.read_text() == bound
    for mend in ["map", "accept"], ["pool", "config", "--map", MAP]:
        path.write_text(re.sub(r"cpu:\w+", "cpu:00000000", bound))
        assert "has changed since its map was chosen (cpu)" in config(status=1).stderr
        config("--size", "2G", status=1)
        zebram(*mend, "--config", path)
        assert path.read_text() == bound


def test_map_file_is_found_beside_the_configuration(zebram, read, path):
    path.with_name("my.map").write_text(zebram("map", "show", MAP).stdout)
    copy = read(GOOD.replace(MAP, "my.map"))
    assert copy["map"] == str(path.with_name("my.map"))
    assert copy["map_identity"] == read(GOOD)["map_identity"]


def test_identity_follows_the_rows(read):
    larger = MAP.replace("8G", "16G")
    maps = [
        MAP,
        MAP.replace("2G", "3G"),
        MAP.replace("2ch", "1ch"),
        larger,
        larger + ",coupled=yes",
    ]
    maps += [f"stated,offset=2G,row-span={rest}" for rest in ("1M", "2M", "2M,views=none")]
    assert len({read(GOOD.replace(MAP, spec))["map_identity"] for spec in maps}) == len(maps)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("create --size 1G", "no name"),
        ("create vm", "no size"),
        ("create ../vm --size 1G", "not a valid name"),
        ("create vm --size 0", "cannot be 0 bytes"),
        ("create vm --size 1000K", "whole MiB"),
        ("create vm --size 1G --guard-size 1000", "multiple of 4K"),
        ("create vm --size 1G --policy striped", "not a policy"),
        ("create vm --size 1G --policy fenced --guard-size 1G", "no guard rows"),
        ("create vm --size 1G --fence-rows 0", "out of range"),
        ("create vm --size 1G --user no-such-user", "no user"),
        ("destroy", "no name"),
        ("destroy ../vm", "not a valid name"),
    ],
)
def test_bad_domain_request(zebram, words, message):
    assert message in zebram("domain", *words.split(), status=2).stderr


def test_a_repeated_change_says_that_it_changed_nothing(config, path):
    first = config("--map", MAP, "--size", "1G", "--json")
    written = path.stat().st_ino
    again = config("--map", MAP, "--size", "1024M", "--json")
    assert json.loads(first.stdout)["changed"] and "changed:" in first.stderr
    assert not json.loads(again.stdout)["changed"] and "changed:" not in again.stderr
    assert path.stat().st_ino == written
    assert json.loads(config("--size", "2G", "--json").stdout)["changed"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("pool --capacity 4", "multiple of 1 MiB"),
        ("pool --capacity 0", "multiple of 1 MiB"),
        ("pool --capacity 4G --policy none", "--policy"),
        ("pool --capacity 4G --guard-rows 0", "from 1 to"),
        ("pool --capacity 4G --fits -", "one at a time"),
        ("pool --policy fenced", "add its SIZE"),
        ("pool nova --smallest 512", "add M or G"),
        ("pool nova --headroom 100", "out of range"),
        ("domain create vm --size 1G --guard-slot 20", "not a PCI slot"),
        ("domain create vm --size 1G --guard-slot 0", "not a PCI slot"),
        ("domain create a,b --size 1G --arguments-only", "not a valid name"),
    ],
)
def test_bad_questions_about_capacity_and_slots(zebram, line, cause):
    assert cause in zebram(*line.split(), status=2).stderr


def test_the_guard_devices_slot_can_be_chosen(zebram):
    create = ["domain", "create", "vm", "--size", "1G", "--arguments-only"]
    assert zebram(*create).stdout.endswith(",addr=1e.0 -device vmgenid\n")
    assert zebram(*create, "--guard-slot", "0x9", "--no-vmgenid").stdout.endswith(",addr=09.0\n")
