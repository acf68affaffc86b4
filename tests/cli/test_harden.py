# SPDX-License-Identifier: GPL-2.0-or-later
"""zebram harden as a filter. libvirt's own schema and parser judge what it prints."""

import random
import re
import subprocess
import xml.etree.ElementTree as ET
from pathlib import Path
from xml.sax.saxutils import escape

import pytest

DOMAINS = Path(__file__).parent / "domains"
PLAIN = (DOMAINS / "plain.xml").read_text()
NUMA = (DOMAINS / "numa.xml").read_text()
OURS = "metadata/{urn:zebram:vm}vm"
QEMU = "xmlns:qemu='http://libvirt.org/schemas/domain/qemu/1.0'"
OPTIONS = [[], ["--policy", "fenced"], ["--swap", "none", "--guard-rows", "2"], ["--split"]]
CASES = [(PLAIN, options) for options in OPTIONS] + [(NUMA, options) for options in OPTIONS[:3]]
CASES += [(PLAIN, ["--throttle"]), (NUMA, ["--policy=none", "--throttle", "--tenant=acme"])]
each_case = pytest.mark.parametrize(("xml", "options"), CASES, ids=range(len(CASES)))


@pytest.fixture
def harden(zebram):
    return lambda xml, *options: zebram("harden", *options, stdin=xml).stdout


def canonical(xml):
    return ET.canonicalize(xml, with_comments=True)


def is_valid(xml):
    command = ["virt-xml-validate", "-", "domain"]
    return subprocess.run(command, input=xml, text=True, capture_output=True).returncode == 0


def through_libvirt(xml, folder):
    """What libvirt makes of a domain, by way of its built-in test driver."""
    (folder / "in.xml").write_text(xml.replace("kvm", "test", 1))
    script = f"define {folder}/in.xml; dumpxml {ET.fromstring(xml).findtext('name')}"
    dump = subprocess.check_output(["virsh", "-qc", "test:///default", script], text=True)
    return re.sub("<uuid>.*</uuid>", "", dump.replace("test", "kvm", 1))


def having(element, inside="domain"):
    return PLAIN.replace(f"</{inside}>", f"{element}</{inside}>")


def with_memory(element):
    return re.sub("<memory .*</currentMemory>", element, PLAIN, flags=re.S)


def guard_mib(xml):
    return int(ET.fromstring(xml).findtext(OURS + "/{urn:zebram:vm}guard"))


def test_an_ordinary_domain_gets_all_it_needs(zebram):
    done = zebram("harden", DOMAINS / "plain.xml")
    domain = ET.fromstring(done.stdout)
    assert domain.find(OURS).attrib == {
        "version": "1",
        "policy": "zebra",
        "guard-rows": "1",
        "fence-rows": "8",
        "swap": "guest",
        "swap-size": "portable",
        "table-quota": "1",
    }
    assert domain.findtext("memory") == "4"
    assert domain.find("memoryBacking/source").get("type") == "file"
    assert domain.find("memoryBacking/access").get("mode") == "shared"
    assert domain.find("genid") is not None
    assert domain.find("memoryBacking/nosharepages") is not None
    assert domain.findtext("devices/shmem[@role='master']/size") == "4096"
    assert "hook" in domain.find("sysinfo/entry[@name='opt/zebram/manifest']").get("file")
    assert "<!-- the root disk -->" in done.stdout
    assert "4 GiB of safe RAM takes about 8 GiB" in done.stderr


def test_memory_from_outside_the_pool_is_rewritten_or_named(zebram):
    done = zebram("harden", stdin=NUMA)
    domain = ET.fromstring(done.stdout)
    assert [child.tag for child in domain.find("memoryBacking")] == [
        "nosharepages",
        "source",
        "access",
        "locked",
    ]
    assert domain.find("memoryBacking/source").get("type") == "file"
    assert domain.find("cpu/numa/cell[@id='1']").get("memAccess") == "shared"
    assert domain.find("devices/memory").get("access") == "shared"
    assert domain.find("devices/memory/source") is None
    assert len(domain.findall("sysinfo")) == 1
    assert guard_mib(done.stdout) == 4096
    assert "<hugepages>" in done.stderr and "<locked/>" in done.stderr


@each_case
def test_output_is_valid_idempotent_and_reversible(harden, xml, options):
    once = harden(xml, *options)
    assert is_valid(once)
    assert harden(once, *options) == harden(once) == once
    assert canonical(harden(once, "--undo")) == canonical(xml) != canonical(once)


@pytest.mark.parametrize("xml", [PLAIN, NUMA], ids=["plain", "numa"])
def test_any_order_that_was_valid_stays_valid(harden, xml):
    chance, domain, tried = random.Random(1), ET.fromstring(xml), 0
    for _ in range(12):
        domain[:] = chance.sample(list(domain), len(domain))
        if is_valid(shuffled := ET.tostring(domain, "unicode")):
            assert is_valid(harden(shuffled)), shuffled
            tried += 1
    assert tried


def test_the_schema_can_object():
    assert not is_valid(having("<shmem/>", "devices"))


@each_case
def test_libvirt_may_rewrite_it_in_between(harden, tmp_path, xml, options):
    dump = through_libvirt(harden(xml, *options), tmp_path)
    assert canonical(harden(dump)) == canonical(dump)
    restored = through_libvirt(harden(dump, "--undo"), tmp_path)
    assert restored == through_libvirt(xml, tmp_path)


def test_options_change_only_what_they_name(harden):
    changed = harden(harden(PLAIN, "--guard-rows=2"), "--fence-rows=8")
    assert changed == harden(PLAIN, "--guard-rows=2", "--fence-rows=8")
    assert harden(changed, "--policy=fenced") == harden(PLAIN, "--policy=fenced", "--fence-rows=8")
    assert "<shmem" not in harden(changed, "--swap=none")


def test_hardening_again_follows_the_users_edits(harden):
    address = '<address type="pci" bus="0x03" slot="0x01"/>'
    edited = harden(PLAIN).replace(">4</memory>", ">5</memory>")
    again = harden(edited.replace("</shmem>", address + "</shmem>"))
    assert guard_mib(again) == 5120
    assert ET.fromstring(again).findtext("devices/shmem/size") == "8192"
    assert address in again


def test_undo_keeps_the_users_edits(harden):
    edited = harden(PLAIN, "--split").replace(">2097152</memory>", ">3145728</memory>")
    edited = edited.replace("</memoryBacking>", "<nosharepages/></memoryBacking>")
    domain = ET.fromstring(harden(edited, "--undo"))
    assert (domain.findtext("memory"), domain.find("memory").get("unit")) == ("3145728", "KiB")
    assert [child.tag for child in domain.find("memoryBacking")] == ["nosharepages"]


def test_undo_leaves_an_ordinary_domain_alone(harden):
    assert canonical(harden(NUMA, "--undo")) == canonical(NUMA)


def test_split_halves_memory_and_cells(harden):
    xml = harden(re.sub("<memory model.*?</memory>", "", NUMA, flags=re.S), "--split")
    domain = ET.fromstring(xml)
    assert domain.findtext("memory") == "2097152"
    assert [cell.get("memory") for cell in domain.iter("cell")] == ["524288", "1048576"]
    assert guard_mib(xml) == 1536


@pytest.mark.parametrize(
    ("size", "unit", "mib"),
    [
        (" 65537\n", None, 65),
        (1 << 28, "b", 256),
        (1 << 28, "Bytes", 256),
        (1000000, "KB", 954),
        (2048, "k", 2),
        (512, "M", 512),
        (512, "mib", 512),
        (1000, "MB", 954),
        (2, "GB", 1908),
        (2, "G", 2048),
        (1, "TiB", 1 << 20),
        (1, "TB", 953675),
        (1, "P", 1 << 30),
    ],
)
def test_every_unit(harden, size, unit, mib):
    attribute = f" unit='{unit}'" if unit else ""
    assert guard_mib(harden(with_memory(f"<memory{attribute}>{size}</memory>"))) == mib


def arguments(*values):
    words = "".join(f"<qemu:arg value='{value}'/>" for value in values)
    return having(f"<qemu:commandline {QEMU}>{words}</qemu:commandline>")


FAULTS = {
    "SEV": (1, having("<launchSecurity type='sev'/>")),
    "virtio-mem": (1, having("<memory model='virtio-mem'/>", "devices")),
    "NVDIMM": (1, having("<memory model='nvdimm'/>", "devices")),
    "needs a guest NUMA cell": (1, having("<memory model='dimm'/>", "devices")),
    "changes guest memory": (1, arguments("--mem-path", "/mnt")),
    "behind libvirt's back": (1, arguments("-set", "object.pc.ram.share=off")),
    "<arg>": (1, arguments("-machine", "memory-backend=other")),
    "only QEMU": (1, PLAIN.replace("kvm", "xen")),
    "only x86": (1, PLAIN.replace("x86_64", "aarch64")),
    "machine type": (1, PLAIN.replace("q35", "microvm")),
    "twice": (1, having("<memoryBacking/><memoryBacking/>")),
    "are ours": (1, having("<shmem name='zebram-1'/>", "devices")),
    "is ours": (1, having("<sysinfo type='fwcfg'><entry name='opt/zebram/manifest'/></sysinfo>")),
    "no memory": (1, with_memory("<memory>0</memory>")),
    "how much memory": (2, with_memory("")),
    "unknown unit 'pages'": (2, with_memory("<memory unit='pages'>9</memory>")),
    "whole number": (2, with_memory("<memory unit='G'>1.5</memory>")),
    "at most": (2, with_memory("<memory unit='E'>16</memory>")),
    "no <name>": (2, PLAIN.replace("<name>web</name>", "")),
    "not libvirt's <domain>": (2, "<network><name>n</name></network>"),
    "line 7": (2, PLAIN.replace("</vcpu>", "</cpu>")),
    "empty": (2, ""),
    "DOCTYPE": (2, "<!DOCTYPE domain [<!ENTITY x SYSTEM 'plain.xml'>]><domain>&x;</domain>"),
    "nest deeper": (2, "<domain>" + "<a>" * 100000),
    "more attributes": (2, "<domain " + "".join(f"a{n}='' " for n in range(90000)) + "/>"),
    "larger than the limit": (2, having("<!--" + "x" * (2 << 20) + "-->")),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_refusals_name_cause_and_remedy(zebram, cause):
    status, xml = FAULTS[cause]
    done = zebram("harden", stdin=xml, status=status)
    assert cause in done.stderr and "; " in done.stderr and "standard input" in done.stderr
    assert not done.stdout


@pytest.mark.parametrize(
    "options",
    [
        "--policy striped",
        "--guard-rows 0",
        "--fence-rows many",
        "--policy fenced --swap guest",
        "--policy fenced --split",
        "--undo --split",
        "--allow-uncovered=no",
    ],
)
def test_bad_options(zebram, options):
    assert not zebram("harden", *options.split(), stdin=PLAIN, status=2).stdout


@pytest.mark.parametrize("change", ['version="2"', 'version="1" future="yes"'])
@pytest.mark.parametrize("options", [[], ["--undo"]])
def test_newer_metadata_is_refused(zebram, harden, change, options):
    newer = harden(PLAIN).replace('version="1"', change)
    assert "upgrade zebram" in zebram("harden", *options, stdin=newer, status=1).stderr


@pytest.mark.parametrize(
    ("declared", "encoding", "newline"),
    [
        ("UTF-8", "utf-8-sig", "\r\n"),
        ("UTF-16", "utf-16", "\r\n"),
        ("UTF-8", "utf-16", "\n"),
        ("UTF-16", "utf-8", "\r"),
        ("windows-1252", "cp1252", "\n"),
    ],
)
def test_the_way_of_saving_makes_no_difference(harden, declared, encoding, newline):
    text = f'<?xml version="1.0" encoding="{declared}"?>\n{PLAIN}'.replace("\n", newline)
    assert harden(text.encode(encoding)).decode() == harden(PLAIN)


@pytest.mark.parametrize("name", ["../../etc/x", "a'b\"]<&>$(id)", "-n ü,%s", "x" * 300])
def test_names_stay_text(harden, name):
    domain = ET.fromstring(harden(PLAIN.replace(">web<", f">{escape(name)}<")))
    assert domain.findtext("name") == name
    assert re.fullmatch("zebram-[0-9a-f]+", domain.find("devices/shmem").get("name"))
    assert re.fullmatch("[/a-z0-9-]+", domain.find("sysinfo/entry").get("file"))


def test_unknown_content_is_kept(harden):
    strange = '<?tool x?><future a="1"><![CDATA[<b>]]><x:y xmlns:x="urn:x"/></future>'
    assert strange in harden(having(strange))


def test_domains_that_real_tools_wrote(zebram, harden, outside_data):
    refused = {}
    files = sorted((outside_data / "domains").glob("*.xml"))
    for file in files:
        done = zebram("harden", file, status=None)
        if done.returncode:
            refused[file.name] = done.returncode
            continue
        assert is_valid(done.stdout), file
        assert harden(done.stdout) == done.stdout, file
        assert canonical(harden(done.stdout, "--undo")) == canonical(file.read_text()), file
    expected = "libvirt-shmem.xml", "virt-install-dimm.xml", "virt-install-many-devices.xml"
    assert refused == dict.fromkeys(expected, 1)
    assert len(files) > len(refused)


def test_the_cost_of_two_guard_rows_is_the_planners(zebram):
    xml = "<domain type='kvm'><name>a</name><memory unit='G'>4</memory></domain>"
    note = zebram("harden", "--guard-rows", "2", stdin=xml).stderr
    # Three times the RAM would do only if no DIMM reordered its rows.
    assert 18 < float(note.split("takes about ")[1].split(" GiB")[0]) < 24
