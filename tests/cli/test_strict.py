# SPDX-License-Identifier: GPL-2.0-or-later
"""zebram harden --strict and pool --fits, as far as they go without the module."""

import json
import re
import subprocess
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest

QEMU = "http://libvirt.org/schemas/domain/qemu/1.0"
PLAIN = (Path(__file__).parent / "domains/plain.xml").read_text()
USERS_OWN = PLAIN.replace(
    "</domain>",
    f"<q:commandline xmlns:q='{QEMU}'><q:arg value='-machine'/><q:arg value='vmport=off'/>"
    "</q:commandline></domain>",
)
TPM = "<tpm model='tpm-crb'><backend type='emulator'/></tpm>"
SHMEM = "<shmem name='other'><model type='ivshmem-plain'/></shmem>"
HOSTDEV = (
    "<hostdev mode='subsystem' type='pci'><source><address bus='1' slot='0'/></source></hostdev>"
)


def arguments(xml):
    return [argument.get("value") for argument in ET.fromstring(xml).findall(f"*/{{{QEMU}}}arg")]


@pytest.mark.parametrize("xml", [PLAIN, USERS_OWN], ids=["plain", "own arguments"])
def test_it_adds_one_property_and_takes_it_out_again(zebram, xml):
    strict = zebram("harden", "--strict", stdin=xml).stdout
    *before, option, value = arguments(strict)
    assert (before, option) == (arguments(xml), "-machine")
    assert re.fullmatch(r"aux-ram-file=/run/zebram/vm/\w+/ram/aux.ram", value)
    subprocess.run(["virt-xml-validate", "-", "domain"], input=strict, text=True, check=True)
    assert zebram("harden", stdin=strict).stdout == strict
    assert arguments(zebram("harden", "--policy", "fenced", stdin=strict).stdout)[-1] == value
    assert ET.canonicalize(zebram("harden", "--undo", stdin=strict).stdout) == ET.canonicalize(xml)
    assert arguments(zebram("harden", stdin=xml).stdout) == before


@pytest.mark.parametrize("device", [SHMEM, HOSTDEV, TPM], ids=["shmem", "hostdev", "tpm"])
def test_memory_that_qemu_cannot_move_is_refused(zebram, device):
    xml = PLAIN.replace("</devices>", f"{device}</devices>")
    assert "do without --strict" in zebram("harden", "--strict", stdin=xml, status=1).stderr
    zebram("harden", "--allow-uncovered", stdin=xml)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("<qemu:arg [^>]*aux-ram-file[^>]*>", ""),
        ('value="-machine"', 'value="-name"'),
        ("aux-ram-file=/run", "aux-ram-file=/tmp"),
        ("</qemu:commandline>", '<qemu:arg value="aux-ram-file=/tmp/x"/></qemu:commandline>'),
        ("</devices>", SHMEM + "</devices>"),
    ],
)
def test_the_hook_refuses_edits_that_would_uncover_a_block(zebram, old, new):
    strict = zebram("harden", "--strict", stdin=PLAIN).stdout
    prepare = ("hook", ET.fromstring(strict).findtext("name"), "prepare")
    zebram(*prepare, stdin=strict)
    zebram(*prepare, stdin=re.sub(old, new, strict), status=1)


def test_fits_needs_hardened_xml_and_answers_in_json(zebram):
    assert "zebram harden" in zebram("pool", "--fits", "-", stdin=PLAIN, status=2).stderr
    assert "no-such.xml" in zebram("pool", "--fits", "no-such.xml", status=2).stderr
    unplaced = zebram("harden", "--policy", "none", "--throttle", stdin=PLAIN).stdout
    assert json.loads(zebram("pool", "--fits", "-", "--json", stdin=unplaced).stdout)["fits"]

    edited = zebram("harden", stdin=PLAIN).stdout.replace('mode="shared"', 'mode="private"')
    answer = json.loads(zebram("pool", "--fits", "-", "--json", stdin=edited, status=1).stdout)
    assert not answer["fits"] and "private" in answer["cause"]
