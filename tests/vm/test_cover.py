# SPDX-License-Identifier: GPL-2.0-or-later
"""What a guest reaches besides its RAM, with stock QEMU and KVM but without libvirt."""

import re
from contextlib import ExitStack
from pathlib import Path

import pytest

from qemus import COVER, COVERED, IDLE, ask, idle_qemu, running, toucher
from zebram_lab import GIB, KIB, MIB
from zebram_lab.kernel import DEBUG

PROGRAMS = Path(__file__).resolve().parents[2] / "build/release/tests/vm"
MAP = "haswell-2ch-1dimm-2rank,board=flat"
FILES = {
    "/usr/lib/leave-out.so": PROGRAMS / "libleave-out.so",
    "/usr/bin/module-user": PROGRAMS / "module-user",
    "/modest": toucher(16 * MIB),
    "/greedy": toucher(2 * GIB),
}
RUN = f"{COVERED} qemu-system-x86_64 -accel kvm -M q35 -nodefaults -display none -debugcon stdio"
DEVICES = "-accel kvm -M pc -device VGA -device e1000"
FLASH = "-drive if=pflash,format=raw,file=/run/flash"
# The sizes in KiB by which leave-out.so knows these blocks.
BLOCKS = {"BIOS": 256, "video RAM": 16384, "ACPI tables": 2048, "option ROM": 64, "flash": 1024}


def set_up(machine):
    machine.run(f"modprobe zebram && zebram pool reserve --map {MAP} --size 320M --save")
    machine.run("modprobe kvm_amd && truncate -s 1M /run/flash")
    return machine


@pytest.fixture(scope="module")
def machine(boot, kernel):
    # The kernel maps the 2 GiB that one test pins, and KASAN takes an eighth of that.
    return set_up(boot(memory=(1280 if kernel == DEBUG else 896) * MIB, files=FILES))


def destroy(machine, name):
    machine.run(f"zebram domain destroy {name}")
    machine.run("while zebram domain list | grep -q dying; do sleep 0.1; done")


@pytest.fixture
def create(machine):
    """create(name, options) makes a fenced domain of 16 MiB, and returns QEMU's arguments."""

    def make(name="vm", options=""):
        command = f"zebram domain create {name} --policy fenced --size 16M {options}"
        arguments = machine.run(command).stdout.strip()
        cleanup.callback(destroy, machine, name)
        return arguments

    with ExitStack() as cleanup:
        yield make
    assert machine.json("zebram domain list --json") == {"domains": [], "table_stores": []}


def audit(machine, name="vm", options=""):
    return machine.json(f"zebram audit {name} --json {options}", check=False)["domains"][0]


def leaving_out(kind):
    return f"env LEAVE_OUT={kind} LD_PRELOAD=/usr/lib/leave-out.so:{COVER}"


def refusal(machine, command):
    done = machine.run(command, check=False, stdin="quit\n")
    assert done.status == 1, done
    return done.stderr


def domain(machine, name):
    (found,) = (
        d for d in machine.json("zebram domain list --json")["domains"] if d["name"] == name
    )
    return found


def test_every_block_is_in_the_domain(machine, create):
    with idle_qemu(machine, f"{create()} {DEVICES}") as qemu:
        blocks = re.findall(
            r"^ *(\S+) +\d+ .iB +\S+ +\S+ +(0x\w+)", ask(qemu, "info ramblock"), re.M
        )
        found = audit(machine)
    others = {name: int(size, 16) for name, size in blocks if name != "pc.ram"}
    assert {"pc.bios", "pc.rom"} <= set(others) and any("vga.vram" in name for name in others)
    assert found["isolated"] and found["uncovered_blocks"] == []
    assert found["aux_pages"] * 4096 == sum(others.values())


@pytest.mark.one_kernel
@pytest.mark.parametrize("block", BLOCKS)
def test_the_audit_fails_for_each_kind_of_block_left_out(machine, create, block):
    arguments = f"{create()} {DEVICES} {FLASH if block == 'flash' else ''}"
    with idle_qemu(machine, arguments, leaving_out(BLOCKS[block])):
        found, status = audit(machine), machine.json("zebram status --json")
        metrics = machine.run("zebram metrics", check=False)
    assert {b["bytes"] for b in found["uncovered_blocks"]} == {BLOCKS[block] * KIB}
    assert not found["isolated"] and not status["domains"][0]["isolated"]
    assert metrics.status == 1 and re.search(r"^zebram_domain_isolated\S* 0$", metrics.stdout, re.M)


def test_the_apic_access_page_is_moved(machine, create):
    """The emulated CPU has no AVIC, but KVM sets the page up if it is told that there is one."""
    arguments = f"{create()} -accel kvm"
    machine.run("rmmod kvm_amd && modprobe kvm_amd avic=1 force_avic=1")
    try:
        with idle_qemu(machine, arguments):
            covered = audit(machine)
        with idle_qemu(machine, arguments, leaving_out("kvm")):
            control = audit(machine)
    finally:
        machine.run("until rmmod kvm_amd; do sleep 0.2; done; modprobe kvm_amd")
    assert covered["isolated"] and covered["aux_pages"] == control["aux_pages"] + 1
    assert not control["isolated"] and "APIC-access page" in control["problems"][0]


def test_a_qemu_that_is_not_covered_does_not_start(machine, create):
    arguments = create()
    qemu = f"qemu-system-x86_64 {IDLE}"
    assert "needed shared library" in refusal(machine, f"{qemu} {arguments}")
    elsewhere = re.sub("mem-path=[^ ]*", "mem-path=/run/other", arguments)
    assert re.search("manifest.*shared library", refusal(machine, f"{COVERED} {qemu} {elsewhere}"))
    earlier = f"-object memory-backend-ram,id=first,size=1M {arguments}"
    assert "other memory already" in refusal(machine, f"{COVERED} {qemu} {earlier}")
    with idle_qemu(machine, arguments):
        assert "another QEMU" in refusal(machine, f"{COVERED} {qemu} {arguments}")
    # The control, and a domain can serve one QEMU after another.
    machine.run(f"{COVERED} {qemu} {arguments}", stdin="quit\n")


@pytest.mark.one_kernel
def test_foreign_memory_is_refused_and_the_vm_runs_on(machine, create):
    backends = ["file,mem-path=/run/other,share=on,size=2M", "memfd,size=2M", "ram,size=64M"]
    with idle_qemu(machine, create()) as qemu:
        for backend in backends:
            assert "Error" in ask(qemu, f"object_add memory-backend-{backend},id=more")
        before = audit(machine)
        assert "Error" not in ask(qemu, "object_add memory-backend-ram,size=2M,id=small")
        after = audit(machine)
    assert after["isolated"] and after["aux_pages"] == before["aux_pages"] + 512

    with idle_qemu(machine, create("lax", "--allow-uncovered")) as qemu:
        for number, backend in enumerate(backends):
            assert "Error" not in ask(qemu, f"object_add memory-backend-{backend},id=m{number}")
        verdict = machine.run("zebram audit lax").stdout
        assert not audit(machine, "lax", "--strict")["isolated"]
    assert verdict.startswith("lax: isolated, except for 68 MiB that --allow-uncovered accepts")


@pytest.mark.one_kernel
def test_unplugged_roms_make_room_again(machine, create):
    with idle_qemu(machine, f"-M pc {create(options='--aux-size 4M')}") as qemu:
        # The file has room for six. The write is the guest's consent to unplugging slot 5.
        for _ in range(8):
            assert "e1000.rom" in ask(qemu, "device_add e1000,id=nic,addr=5\ninfo ramblock")
            assert "Ethernet" not in ask(qemu, "device_del nic\no /w 0xae08 0x20\ninfo pci")
        ask(qemu, "device_add e1000,id=nic,addr=5")
        assert audit(machine)["isolated"]


def kvms_own_count(machine):
    """KVM counts all of its tables but the top ones, wherever they come from."""
    machine.run("echo 1 >/proc/sys/vm/stat_refresh")
    return int(re.search(r"SecPageTables: *(\d+)", machine.get("/proc/meminfo").decode())[1]) // 4


def test_no_table_escapes_when_huge_pages_are_split_for_a_migration(machine, create):
    monitor = "-monitor unix:/run/monitor,server=on,wait=off"
    with running(machine, f"{RUN} {create()} {monitor} -kernel /modest") as qemu:
        assert qemu.read_line() == ""
        before = audit(machine)["table_pages"], kvms_own_count(machine)
        machine.run(
            "echo 'migrate -d \"exec:sleep 60\"' | socat -t 3 - UNIX-CONNECT:/run/monitor; sleep 1"
        )
        after = audit(machine)["table_pages"], kvms_own_count(machine)
        logged = machine.run("echo 'info migrate' | socat -t 1 - UNIX-CONNECT:/run/monitor").stdout
    assert "active" in logged
    assert before[0] >= before[1] > 0 and after[0] >= after[1] > 0


def test_a_guest_that_wants_tables_without_end_is_stopped_alone(machine, create):
    modest, greedy = create("modest", "--aux-size 4M"), create("greedy", "--aux-size 4M")
    stores = machine.json("zebram domain list --json")["table_stores"]
    assert len(stores) == 1
    with running(machine, f"{RUN} {modest} -kernel /modest") as neighbour:
        assert neighbour.read_line() == ""
        before = domain(machine, "modest")["table_pages"]
        assert machine.run(f"{RUN} {greedy} -kernel /greedy", check=False).status == 128 + 9
        assert "greedy has used its quota" in machine.run("dmesg").stdout
        assert neighbour.status is None and audit(machine, "modest")["isolated"]
        assert domain(machine, "modest")["table_pages"] == before > 0
    # The control: the same guest finishes if its quota is large enough.
    generous = create("generous", "--aux-size 4M --table-quota 5")
    with running(machine, f"{RUN} {generous} -kernel /greedy") as qemu:
        assert qemu.read_line() == ""
        assert domain(machine, "generous")["table_pages"] > 1000


@pytest.mark.one_kernel
def test_all_padding_of_the_guard_file_can_be_pinned(machine):
    """As for an assigned device. One frame does not bear the pins of 2,047 MiB."""
    machine.run("zebram domain create pinned --size 1M --aux-size 1M")
    try:
        machine.run(f"module-user /run/zebram/domains/pinned/guard {2 * GIB} pin-all", 600)
    finally:
        destroy(machine, "pinned")


@pytest.mark.long
@pytest.mark.one_kernel
def test_a_tpms_page_is_moved(boot):
    machine = set_up(boot(memory=896 * MIB, files=FILES, packages=["swtpm"]))
    arguments = machine.run("zebram domain create vm --policy fenced --size 16M").stdout.strip()
    arguments += " -chardev socket,id=c,path=/run/tpm -tpmdev emulator,id=t,chardev=c"
    arguments += " -device tpm-crb,tpmdev=t"
    found = []
    for prefix in COVERED, leaving_out("heap"):
        machine.run("swtpm socket --tpm2 --tpmstate dir=/run --ctrl type=unixio,path=/run/tpm -td")
        with idle_qemu(machine, arguments, prefix):
            found.append(audit(machine))
        machine.run("while pgrep -x swtpm; do sleep 0.2; done")
    covered, control = found
    assert covered["isolated"] and covered["aux_pages"] == control["aux_pages"] + 1
    assert not control["isolated"] and [b["bytes"] for b in control["uncovered_blocks"]] == [4096]
