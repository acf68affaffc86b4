# SPDX-License-Identifier: GPL-2.0-or-later
"""The sum, and throttling in XML. Whatever touches resctrl is tested in the lab."""

import json
import re
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest

PLAIN = (Path(__file__).parent / "domains/plain.xml").read_text()


def having(element, inside="domain"):
    return PLAIN.replace(f"</{inside}>", f"{element}</{inside}>")


@pytest.fixture
def plan(zebram):
    def run(options, status=None):
        done = zebram("throttle", "plan", "--json", *options.split(), status=status)
        report = json.loads(done.stdout)
        assert done.returncode == (0 if report["sufficient"] else 1)
        assert report["sufficient"] or report["reason"] in done.stderr
        return report

    return run


@pytest.mark.parametrize(
    ("threshold", "aggressors", "l3s", "sufficient", "limit"),
    [
        (31000, 19, 1, True, 2),
        (31000, 19, 2, True, 1),
        (31000, 19, 3, False, 1),
        (31000, 9, 1, True, 1),
        (12363, 19, 1, True, 1),
        (12362, 19, 1, False, 1),
        (7000, 9, 1, False, 1),
        (100_000_000, 1024, 1, True, 2047),
    ],
)
def test_the_sum(plan, threshold, aggressors, l3s, sufficient, limit):
    figures = f"--threshold {threshold} --aggressors {aggressors} --l3-domains {l3s}"
    report = plan(f"--vendor amd {figures}")
    assert (report["sufficient"], report["limit"]) == (sufficient, limit)
    assert report["limit_bytes_per_second"] == limit << 27
    assert (report["expected_slowdown"] == 5.3) == (limit == 1)

    intel = plan(f"--vendor Intel {figures}", status=1)
    assert (intel["limit"], intel["limit_unit"]) == (10, "percent") and "Intel" in intel["reason"]


def test_a_dram_type_fills_in_what_is_not_given(plan):
    assert plan("--vendor amd --dram DDR4", status=1)["accesses_needed"] == 7000 * 9
    report = plan("--vendor amd --dram ddr5 --threshold 14000", status=0)
    assert (report["aggressors"], report["refresh_ms"]) == (9, 32)


@pytest.mark.parametrize(
    "words",
    [
        "plan --dram ddr4",
        "plan --vendor arm --dram ddr4",
        "plan --vendor amd",
        "plan --vendor amd --threshold 7000",
        "plan --vendor amd --dram ddr9",
        "plan --vendor amd --dram ddr4 --threshold 7K",
        "plan --vendor amd --dram ddr4 --threshold 0",
        "plan --vendor amd --dram ddr4 --aggressors -1",
        "plan --vendor amd --dram ddr4 --l3-domains 0",
        "plan --vendor amd --dram ddr4 --refresh-ms 99999999999999999999",
        "set",
        "set --inherit",
        "set ../passwd --dram ddr4",
        "on --vm a --pid 1",
        "on --pid one",
        "off a/b",
        "status .",
    ],
)
def test_bad_input_is_refused(zebram, words):
    done = zebram("throttle", *words.split(), status=2)
    assert done.stderr and not done.stdout


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_read_however_it_was_saved(plan, tmp_path, encoding):
    file = tmp_path / "throttle.conf"
    file.write_text("Version=1\r\n# ours\r\nTHRESHOLD = 31000\r\n dram = ddr4\r\n", encoding)
    assert plan(f"--vendor amd --config {file}")["accesses_needed"] == 31000 * 9


def test_a_newer_file_is_refused(zebram):
    done = zebram(
        "throttle", "plan", "--vendor=amd", "--config=-", stdin="version = 2\n", status=None
    )
    assert done.returncode and "upgrade" in done.stderr


def test_policy_none_leaves_memory_alone_but_needs_the_hook(zebram):
    xml = having("<memoryBacking><hugepages/></memoryBacking><launchSecurity type='sev'/>")
    zebram("harden", "--throttle", stdin=xml, status=1)
    done = zebram("harden", "--policy=none", "--throttle", stdin=xml)
    assert "Intel" in done.stderr and "ordinary rows" in done.stderr
    root = ET.fromstring(done.stdout)
    assert [child.tag for child in root.find("memoryBacking")] == ["hugepages", "nosharepages"]
    assert root.find("devices/shmem") is None
    assert "needs-the-zebram-libvirt-hook" in root.find("sysinfo/entry").get("file")


@pytest.mark.parametrize(
    "options",
    [
        ["--tenant=a"],
        ["--best-effort"],
        ["--throttle", "--tenant=../a"],
        ["--throttle", "--tenant=a\n"],
        ["--throttle", "--tenant=" + "a" * 64],
        ["--policy=none", "--fence-rows=2"],
    ],
)
def test_options_that_make_no_sense_are_refused(zebram, options):
    zebram("harden", *options, stdin=PLAIN, status=2)


def test_run_does_not_ignore_a_tenant(zebram):
    assert not zebram("run", "--tenant=a", "--", "echo", "ran", status=2).stdout


def test_what_would_escape_the_class_is_refused_or_named(zebram):
    tuned = having("<cputune><cachetune vcpus='0'/></cputune>")
    zebram("harden", stdin=tuned)
    assert "<cachetune>" in zebram("harden", "--throttle", stdin=tuned, status=1).stderr

    served = having("<interface type='vhostuser'/><hostdev type='pci'/>", "devices")
    assert "throttled" not in zebram("harden", stdin=served).stderr
    notes = zebram("harden", "--policy=none", "--throttle", stdin=served).stderr
    assert "DMA is not throttled" in notes and "another process" in notes


@pytest.mark.parametrize(
    "edit",
    [
        ('<entry name="opt/zebram/gate"[^>]*>', ""),
        ('(<entry name="opt/zebram/gate"[^>]*>)(.*?)(<entry[^>]*>)', r"\3\2\1"),
        ("</domain>", "<cputune><memorytune vcpus='0'/></cputune></domain>"),
    ],
    ids=["no gate", "pass before gate", "memorytune"],
)
def test_the_hook_refuses_edits_that_defeat_throttling(zebram, edit):
    xml = zebram("harden", "--policy=none", "--throttle", stdin=PLAIN).stdout
    zebram("hook", "web", "prepare", stdin=xml)
    zebram("hook", "web", "prepare", stdin=re.sub(*edit, xml, flags=re.S), status=1)
