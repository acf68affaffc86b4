# SPDX-License-Identifier: GPL-2.0-or-later
"""The hook's decisions. What it does to a host is tested in the lab, in test_libvirt.py."""

import hashlib
import os
import re
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
PLAIN = (HERE / "domains/plain.xml").read_text()
OPERATIONS = ["prepare", "start", "started", "stopped", "release", "migrate", "restore", "attach"]
HOOK = HERE.parent.parent / "build/stage/etc/libvirt/hooks/qemu.d/zebram"


@pytest.fixture
def hook(zebram):
    def run(operation, xml, name="web", status=0):
        return zebram("hook", "--", name, operation, "begin", "-", stdin=xml, status=status)

    return run


@pytest.fixture
def hardened(zebram):
    return zebram("harden", stdin=PLAIN).stdout


OTHERS = {
    "plain": PLAIN,
    "refusable": PLAIN.replace("</domain>", "<launchSecurity type='sev'/></domain>"),
    "mentions us": PLAIN.replace("Größe", 'xmlns:z="urn:zebram:vm"'),
    "deep": "<domain>" + "<a>" * 500 + "</a>" * 500 + "</domain>",
    "large": PLAIN.replace("Größe", "x" * (5 << 20)),
    "not XML": "\0<",
}


@pytest.mark.parametrize("kind", OTHERS)
def test_other_vms_pass_in_silence(hook, kind):
    for operation in OPERATIONS:
        done = hook(operation, OTHERS[kind], name="--help")
        assert (done.stdout, done.stderr) == ("", "")


def test_a_hardened_vm_is_prepared(hook, hardened):
    assert hook("prepare", hardened).stderr == ""


EDITS = {
    "huge pages": ("<source type", "<hugepages/><source type"),
    "not come from files": ('<source type="file"', '<source type="memfd"'),
    "private memory": ('<access mode="shared"', '<access mode="private"'),
    "SEV": ("</domain>", "<launchSecurity type='sev'/></domain>"),
    "genid": ("<genid/>", ""),
    "guard device": ("<shmem .*</shmem>", ""),
    "does not match": ("4096</size>", "2048</size>"),
    "fw_cfg": ("<sysinfo .*</sysinfo>", ""),
    "harden' again": ("/run/zebram/vm/", "/run/zebram/vm/0"),
    "upgrade zebram": ('version="1"', 'version="2"'),
}


@pytest.mark.parametrize("cause", EDITS)
def test_the_filters_rules_are_enforced(hook, hardened, cause):
    edited = re.sub(*EDITS[cause], hardened, flags=re.S)
    for operation in "prepare", "start":
        message = hook(operation, edited, status=1).stderr
        assert cause in message and "VM 'web'" in message
    assert hook("reconnect", edited).stderr == ""


@pytest.mark.parametrize("option", ["--throttle", "--strict", "--swap=host", "--policy=none"])
def test_a_clone_starts_once_hardened_again(zebram, hook, option):
    clone = zebram("harden", option, stdin=PLAIN).stdout.replace(">web<", ">copy<")
    assert "renamed or cloned" in hook("prepare", clone, name="copy", status=1).stderr
    hook("prepare", zebram("harden", stdin=clone).stdout, name="copy")


def test_an_ordinary_clone_starts_as_it_is(zebram, hook, hardened):
    clone = hardened.replace(">web<", ">copy<")
    hook("prepare", clone, name="copy")
    assert zebram("harden", stdin=clone).stdout != clone


class Stub:
    """The script that libvirt runs, with a folder for the host and a script for zebram."""

    UUID = "0f5c2a9e-3f0b-4c57-9d1e-7a4b6c8d0e2f"

    def __init__(self, root):
        self.root = root
        self.program = root / "usr/sbin/zebram"
        script = re.sub(r"/(usr/sbin|etc|var|run)/", rf"{root}\g<0>", HOOK.read_text())
        self.script = re.sub(r"patience=\d+", "patience=1", script)

    def put(self, path, text=""):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text)

    def install(self, script):
        self.put("usr/sbin/zebram", f'#!/bin/sh\necho "$4" >>{self.root}/calls\n{script}\n')
        self.program.chmod(0o755)

    def leave_everything(self):
        """All that can remain of a VM which was once hardened."""
        self.put("etc/libvirt/qemu/web.xml", f"<domain>\n  <uuid>{self.UUID}</uuid>\n</domain>\n")
        self.put(f"var/lib/zebram/snapshots/{self.UUID}")
        self.put(f"run/zebram/vm/{hashlib.sha256(b'web').hexdigest()[:24]}/process")

    def calls(self):
        calls = self.root / "calls"
        return calls.read_text().split() if calls.exists() else []

    def run(self, operation, xml, **environment):
        return subprocess.run(
            ["sh", "-c", self.script, "hook", "web", operation, "begin", "-"],
            input=xml,
            capture_output=True,
            text=True,
            timeout=15,
            env={"PATH": os.environ["PATH"], **environment},
        )

    def failures(self, xml):
        return [name for name in [*OPERATIONS, "reconnect"] if self.run(name, xml).returncode]


@pytest.fixture
def stub(tmp_path):
    return Stub(tmp_path)


BROKEN = {
    "fails": "exit 1",
    "misses a library": "exit 127",
    "crashes": "ulimit -c 0; kill -SEGV $$",
    "hangs": "trap '' TERM; sleep 30",
}


@pytest.mark.parametrize("kind", OTHERS)
def test_the_stub_does_not_run_zebram_for_other_vms(stub, kind):
    stub.install("exit 1")
    assert stub.failures(OTHERS[kind]) == []
    assert stub.calls() == []


@pytest.mark.parametrize("fault", BROKEN)
def test_a_broken_zebram_does_not_stop_a_vm_that_was_once_hardened(stub, fault):
    stub.install(BROKEN[fault])
    stub.leave_everything()
    assert stub.failures(PLAIN) == []
    assert stub.calls() == ["prepare", "start", "release"]


@pytest.mark.parametrize("fault", [fault for fault in BROKEN if fault != "hangs"])
def test_a_broken_zebram_stops_a_hardened_vm_unless_it_is_running(stub, hardened, fault):
    stub.install(BROKEN[fault])
    assert stub.failures(hardened) == OPERATIONS


POLICIES = {
    "unhardened = fence": True,
    "UNHARDENED='Refuse' # why": True,
    "unhardened = alow": True,
    "unhardened = allow": False,
    'unhardened="Allow"  # for now': False,
    "# unhardened = fence": False,
    "unhardened-guard-rows = 2": False,
}


@pytest.mark.parametrize("line", POLICIES)
@pytest.mark.parametrize(("encoding", "end"), [("utf-8-sig", "\r\n"), ("utf-16", "\r")])
def test_a_policy_fails_closed_when_zebram_is_broken_or_missing(stub, line, encoding, end):
    stub.put("etc/zebram/host.conf")
    text = f"{line}{end}version = 1{end}"
    (stub.root / "etc/zebram/host.conf").write_bytes(text.encode(encoding))
    assert bool(stub.run("prepare", PLAIN).returncode) == POLICIES[line]
    stub.install("exit 1")
    assert bool(stub.run("start", PLAIN).returncode) == POLICIES[line]
    assert stub.run("reconnect", PLAIN).returncode == 0


def test_a_missing_zebram_is_left_to_the_manifest(stub, hardened):
    assert stub.failures(hardened) == []


@pytest.mark.parametrize("sign", ["definition", "note"])
def test_the_stub_honours_a_deliberate_refusal(stub, hardened, sign):
    stub.install("echo reverted >&2; exit 3")
    if sign == "note":
        stub.leave_everything()
    else:
        stub.put("etc/libvirt/qemu/web.xml", hardened.replace('"', "'"))
    assert stub.failures(PLAIN) == ["prepare", "start"]
    assert stub.run("prepare", PLAIN).stderr == "reverted\n"


def test_zebram_gets_the_xml_and_libvirts_preload(stub, hardened):
    stub.install('echo "[${ZEBRAM_LIBVIRT_PRELOAD-unset}]"; cat')
    assert stub.run("start", hardened).stdout == "[]\n" + hardened
    assert stub.run("start", hardened, LD_PRELOAD="libm.so.6").stdout.startswith("[libm.so.6]\n")
