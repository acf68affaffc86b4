# SPDX-License-Identifier: GPL-2.0-or-later
"""A full host of two nodes, with the stock QEMU and the patched one installed side by side."""

import re
from contextlib import ExitStack

import pytest

from qemus import COVERED, IDLE, ask
from zebram_lab import GIB, MIB, Guest
from zebram_lab.qemu import patched_qemu

pytestmark = pytest.mark.one_kernel

STOCK, PATCHED = "qemu-system-x86_64", "/usr/bin/qemu-zebram"
MOUNTS = "/run/zebram/domains"
VIDEO_AND_ROM = (
    "<video><model type='vga'/></video>"
    "<interface type='server'><source address='127.0.0.1' port='5558'/><model type='virtio'/>"
    "<address type='pci' bus='0' slot='0x14'/></interface>"
)
TWO_CELLS = (
    "<numatune><memnode cellid='0' nodeset='1' mode='strict'/>"
    "<memnode cellid='1' nodeset='0' mode='strict'/></numatune>"
    "<cpu mode='host-passthrough'><numa><cell id='0' cpus='0' memory='192' unit='M'/>"
    "<cell id='1' memory='64' unit='M'/></numa></cpu>"
)


@pytest.fixture(scope="module")
def server(boot):
    server = boot(full=True, nodes=2, files={PATCHED: patched_qemu()}, time_limit=900)
    server.put(f"{PATCHED} rmix,\n", "/etc/apparmor.d/local/abstractions/libvirt-qemu")
    server.run(
        "{ test -d /sys/kernel/debug/kvm || mount -t debugfs none /sys/kernel/debug; } &&"
        " modprobe zebram && zebram pool reserve --map haswell-2ch-1dimm-2rank,board=flat"
        " --range 256M-896M --range 1280M-1920M --save"
    )
    return server


@pytest.fixture
def guest_of(server):
    with ExitStack() as guests:
        yield lambda name: guests.push(Guest(server, name))


def add(guest, elements, inside="domain"):
    guest.xml = guest.xml.replace(f"</{inside}>", f"{elements}</{inside}>")


def audit(server, name, options=""):
    return server.json(f"zebram audit {name} --json {options}", 300, check=False)["domains"][0]


def nodes_of_files(server, vm):
    domains = server.json("zebram domain list --extents")["domains"]
    (regions,) = (domain["regions"] for domain in domains if domain["vm"] == vm)
    return {
        region["name"]: {start // GIB for start, _ in region["extents"]}
        for region in regions
        if region["kind"] == "safe" and region["file_bytes"]
    }


def kvm_huge_pages(guest):
    return int(guest.host.run(f"cat /sys/kernel/debug/kvm/{guest.pid}-*/pages_2m").stdout)


def fits(guest):
    answer = guest.host.run("zebram pool --fits -", check=False, stdin=guest.xml)
    assert answer.status in (0, 1), answer.stderr
    return not answer.status


@pytest.mark.long
def test_a_strict_zebra_vm_and_a_fenced_one_run_side_by_side(server, guest_of):
    zebra, fenced = guest_of("zebra"), guest_of("fenced").unconfine()
    zebra.xml = zebra.xml.replace("<cpu mode='host-passthrough'/>", TWO_CELLS)
    add(zebra, f"<emulator>{PATCHED}</emulator>{VIDEO_AND_ROM}", "devices")
    zebra.harden("--strict")
    add(fenced, "<numatune><memory mode='strict' nodeset='0'/></numatune>")
    fenced.harden("--policy fenced")
    assert fits(zebra) and fits(fenced)
    zebra.start()
    fenced.start()

    found = {
        "confinement": server.run(f"cat /proc/{zebra.pid}/attr/current").stdout.split()[-1],
        "zebra's nodes": nodes_of_files(server, "zebra"),
        "fenced's nodes": nodes_of_files(server, "fenced"),
        "huge pages": (kvm_huge_pages(zebra), kvm_huge_pages(fenced)),
        "zebra's audit": audit(server, "zebra", "--strict"),
        "fenced's audit": audit(server, "fenced"),
    }
    assert found["confinement"] == "(enforce)"
    assert found["zebra's nodes"] == {"ram-node0": {1}, "ram-node1": {0}, "aux.ram": {1}}
    assert found["fenced's nodes"] == {"pc.ram": {0}, "aux.ram": {0}}
    assert found["huge pages"][0] == 0 and found["huge pages"][1] >= 16
    strict, stock = found["zebra's audit"], found["fenced's audit"]
    assert strict["isolated"] and strict["uncovered_blocks"] == []
    assert strict["safe_pages"] * 4096 == 256 * MIB and strict["aux_pages"] * 4096 > 16 * MIB
    assert stock["isolated"] and stock["uncovered_blocks"] == []

    undone = server.run("zebram harden --undo", stdin=server.virsh("dumpxml --inactive zebra"))
    assert "commandline" not in undone.stdout
    third = guest_of("third")
    third.harden("--policy fenced")
    third.xml = third.xml.replace("</vcpu>", "</vcpu><numatune><memory nodeset='0'/></numatune>")
    assert not fits(third)
    fenced.check()
    fenced.stop()
    server.run("while zebram domain list | grep -q ' fenced$'; do sleep 0.2; done")
    assert fits(third)


def test_a_strict_vm_does_not_start_on_the_stock_qemu(server, guest_of):
    guest = guest_of("strict").unconfine()
    guest.xml = re.sub("<memory .*</memory>", "<memory unit='M'>32</memory>", guest.xml)
    guest.harden("--strict --policy fenced")
    guest.define()
    assert "aux-ram-file' not found" in server.run("virsh start strict", 300, False).stderr


@pytest.fixture
def arguments(server, request):
    options = getattr(request, "param", "")
    create = f"zebram domain create plain --policy fenced --size 16M --aux-size 4M {options}"
    yield f"{server.run(create).stdout.strip()} -machine aux-ram-file={MOUNTS}/plain/aux.ram"
    server.run("zebram domain destroy plain")


@pytest.fixture
def qemu(server):
    """qemu(program, arguments) is a QEMU that never runs its guest."""
    jobs = []

    def start(program, arguments):
        jobs.append(server.spawn(f"exec {COVERED} {program} {IDLE} {arguments}"))
        ask(jobs[-1], "")
        return jobs[-1]

    yield start
    for job in jobs:
        job.kill()
        job.wait(check=False)


@pytest.mark.long
@pytest.mark.parametrize("arguments", ["--allow-uncovered"], indirect=True)
def test_firmware_does_not_stand_in_for_guest_ram(server, qemu, arguments):
    backend = f"memory-backend-file,id=ram,share=on,size=16M,mem-path={MOUNTS}/plain/pc.ram"
    qemu(PATCHED, f"-m 18 -object {backend} -machine aux-ram-file={MOUNTS}/plain/aux.ram")
    found = audit(server, "plain")
    assert found["aux_pages"] * 4096 >= 2 * MIB
    assert "2 MiB of its 18 MiB" in found["problems"][0]


def test_qemu_stops_rather_than_use_other_memory(server, qemu, arguments):
    def refusal(more):
        return server.run(f"{COVERED} {PATCHED} {IDLE} {more}", check=False, stdin="quit\n").stderr

    assert "'vga.vram': auxiliary RAM file" in refusal(f"{arguments} -device VGA")
    assert "No such file" in refusal(arguments.replace("aux.ram", "other"))
    # QEMU 7.2 has no such option.
    shared = refusal(f"{arguments} -machine aux-ram-share=on")
    assert re.search("cannot be shared|aux-ram-share' not found", shared)
    qemu(PATCHED, arguments)
    assert re.search("cannot lock|another QEMU", refusal(arguments))


def test_unplugged_roms_make_room_again(server, qemu, arguments):
    job = qemu(PATCHED, f"-machine pc {arguments}")
    # The file has room for six. The write is the guest's consent to unplugging slot 5.
    for _ in range(8):
        assert "e1000.rom" in ask(job, "device_add e1000,id=nic,addr=5\ninfo ramblock")
        assert "Ethernet" not in ask(job, "device_del nic\no /w 0xae08 0x20\ninfo pci")
    ask(job, "device_add e1000,id=nic,addr=5")
    assert audit(server, "plain", "--strict")["isolated"]


@pytest.mark.long
def test_a_vm_saved_by_the_stock_qemu_loads_into_the_file(server, qemu, arguments):
    server.run("yes firmware | head -c 256K >/run/bios")
    # The stock QEMU may be the newer one, and would then default to a newer machine.
    kind = re.search(r"alias of (pc-i440fx-[\d.]+)", server.run(f"{PATCHED} -M help").stdout)[1]
    source = qemu(STOCK, f"-M {kind} -m 16 -bios /run/bios")
    ask(source, 'migrate "exec:cat >/run/state.new && mv /run/state.new /run/state"')
    server.run("until test -e /run/state; do sleep 0.2; done")

    target = qemu(PATCHED, f"{arguments} -incoming defer")
    look = "xp /1gx 0xfffc0000"
    marker = f"{int.from_bytes(b'firmware', 'little'):#x}"
    assert marker not in ask(target, look)
    ask(target, 'migrate_incoming "exec:cat /run/state"')
    while "inmigrate" in ask(target, "info status"):
        pass
    assert marker in ask(target, look)
    assert audit(server, "plain", "--strict")["isolated"]
