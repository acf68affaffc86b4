# SPDX-License-Identifier: GPL-2.0-or-later
"""An uncorrected error in a guest's RAM. It is imitated with the kernel's hard_offline_page."""

import re
from pathlib import Path

import pytest

from qemus import COVERED, ask, idle_qemu
from vm.test_module import MAP
from vms import wait_until
from zebram_lab.tools import call

pytestmark = pytest.mark.one_kernel

# QEMU tells an AMD guest only of errors that it has consumed.
GUEST = (
    "-accel kvm -M q35 -cpu qemu64,vendor=GenuineIntel -kernel /guest -debugcon file:/run/events"
)


@pytest.fixture(scope="module")
def machine(boot, tmp_path_factory):
    source = Path(__file__).with_name("machine-check.S")
    guest = tmp_path_factory.mktemp("machine-check") / "guest"
    linking = "-Wl,--oformat=binary,-Ttext=0x100000,--build-id=none"
    call("gcc", "-m32", "-nostdlib", "-static", linking, "-o", guest, source)
    machine = boot(files={"/guest": guest})
    machine.run(
        f"modprobe -a zebram kvm_amd && zebram pool reserve --map {MAP} --size 128M --save;"
        "echo never >/sys/kernel/mm/transparent_hugepage/enabled"
    )
    return machine


def frame_of_the_page(job):
    return int(re.search(r" is (0x\w+)", ask(job, "gpa2hpa 0x400000"))[1], 16)


@pytest.mark.parametrize("policy", [None, "zebra", pytest.param("fenced", marks=pytest.mark.long)])
def test_the_guest_gets_machine_checks_and_a_new_frame_when_it_reboots(machine, policy):
    create = f"zebram domain create vm --policy {policy} --size 16M --aux-size 4M"
    memory, prefix = (machine.run(create).stdout.strip(), COVERED) if policy else ("-m 16M", "")
    with idle_qemu(machine, f"{GUEST} {memory}", prefix) as job:
        ask(job, "cont")
        wait_until(lambda: machine.get("/run/events") == b"w")
        failed = frame_of_the_page(job)
        machine.run(f"echo {failed} >/sys/devices/system/memory/hard_offline_page")
        wait_until(lambda: len(machine.get("/run/events")) >= 4)
        assert machine.get("/run/events") == b"worw"
        assert frame_of_the_page(job) != failed
        if policy:
            machine.run("zebram audit vm && zebram domain destroy vm")
