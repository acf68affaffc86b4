# SPDX-License-Identifier: GPL-2.0-or-later
"""`zebram run`, `node` and `harden --isolate`, as far as they go without a striped node."""

import json
import os
import subprocess
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest

HERE = Path(__file__).parent
PLAIN = (HERE / "domains/plain.xml").read_text()
LIBRARY = "/usr/lib/zebram/libzebram-node.so"
QEMU = "http://libvirt.org/schemas/domain/qemu/1.0"

not_striped = pytest.mark.skipif(Path("/dev/zebram-node").exists(), reason="the module is loaded")


def having(element):
    return PLAIN.replace("</domain>", f"{element}</domain>")


def command_line(child, prefix="qemu"):
    return (
        f"<{prefix}:commandline xmlns:{prefix}='{QEMU}'><{prefix}:{child}/></{prefix}:commandline>"
    )


@not_striped
@pytest.mark.parametrize("options", [[], ["--isolate"]])
def test_without_the_node_nothing_runs_and_the_boot_option_is_printed(zebram, tmp_path, options):
    done = zebram("run", *options, "--", "touch", tmp_path / "ran", status=1)
    assert "numa=fake=" in done.stderr and not (tmp_path / "ran").exists()


@not_striped
def test_without_the_node_no_program_gets_past_the_library(tmp_path):
    library = f"{HERE.parents[1]}/build/stage{LIBRARY}"
    command = ["touch", tmp_path / "ran"]
    done = subprocess.run(command, env={**os.environ, "LD_PRELOAD": library}, capture_output=True)
    assert done.returncode and b"zebram node" in done.stderr and not (tmp_path / "ran").exists()


@not_striped
def test_without_the_node_no_process_passes_its_audit(zebram):
    done = zebram("audit", "--pid", os.getpid(), "--json", status=1)
    assert not done.stdout or not json.loads(done.stdout)["isolated"]


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        (["run"], "-- COMMAND"),
        (["run", "--"], "-- COMMAND"),
        (["run", "true"], "-- COMMAND"),
        (["run", "extra", "--", "true"], "extra"),
        (["node", "stripe", "--guard-rows", "0"], "1 to 64"),
        (["node", "stripe", "--fence-rows", "65"], "1 to 64"),
        (["node", "load"], "programs"),
        (["audit", "--pid", "self"], "no process"),
        (["audit", "--pid", "1", "web"], "name one"),
    ],
)
def test_bad_usage_is_explained(zebram, words, hint):
    assert hint in zebram(*words, status=2).stderr


@pytest.mark.parametrize(
    "xml",
    [
        PLAIN,
        having(command_line("env name='A' value='b'")),
        having(command_line("arg value='-no-hpet'", prefix="q")),
        having("<numatune><memory mode='preferred' nodeset='0'/></numatune>"),
    ],
    ids=["plain", "environment", "prefix", "preferred"],
)
def test_isolate_adds_the_library_and_is_undone(zebram, xml):
    hardened = zebram("harden", "--isolate", stdin=xml).stdout
    (line,) = ET.fromstring(hardened).findall(f"{{{QEMU}}}commandline")
    assert line.find(f"{{{QEMU}}}env[@name='LD_PRELOAD']").get("value") == LIBRARY
    subprocess.run(["virt-xml-validate", "-", "domain"], input=hardened, text=True, check=True)
    assert zebram("harden", stdin=hardened).stdout == hardened
    undone = zebram("harden", "--undo", stdin=hardened).stdout
    assert ET.canonicalize(undone, strip_text=True) == ET.canonicalize(xml, strip_text=True)
    assert "LD_PRELOAD" not in zebram("harden", stdin=xml).stdout


@pytest.mark.parametrize(
    ("xml", "hint"),
    [
        (having("<numatune><memory nodeset='0'/></numatune>"), "preferred"),
        (having("<numatune><memory mode='restrictive' nodeset='0'/></numatune>"), "preferred"),
        (PLAIN.replace("<vcpu>", "<vcpu placement='auto'>"), "preferred"),
        (
            having(command_line("env name='LD_PRELOAD' value='x.so:libzebram-cover.so'")),
            "LD_PRELOAD",
        ),
    ],
    ids=["strict", "restrictive", "auto", "preload"],
)
def test_isolate_refuses_what_would_undo_it(zebram, xml, hint):
    zebram("harden", stdin=xml)
    assert hint in zebram("harden", "--isolate", stdin=xml, status=1).stderr


def test_the_hook_refuses_a_vm_that_lost_the_library(zebram):
    hardened = zebram("harden", "--isolate", stdin=PLAIN).stdout
    zebram("hook", "web", "prepare", stdin=hardened)
    edited = hardened.replace(LIBRARY, "/usr/lib/other.so")
    assert "harden" in zebram("hook", "web", "prepare", stdin=edited, status=1).stderr
