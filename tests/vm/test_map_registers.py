# SPDX-License-Identifier: GPL-2.0-or-later
"""From a memory controller's registers to a VM, on an EPYC that fake-fabric.ko makes up.

zebram-registers.ko, sysfs and the kernel's PCI code are the real ones. Not exercised are
amd_smn_read() and the MSRs themselves, a second socket, and the window of Zen 2 and 3.
"""

import json
import struct
from dataclasses import replace
from pathlib import Path

import pytest

import dumps
from zebram_lab import KIB, MIB, Options
from zebram_lab.dram import Dram, DramOptions
from zebram_lab.hammer.owners import Owners
from zebram_lab.hammer.subject import ZEBRA, Subject
from zebram_lab.kvm import KVM_ROOTS
from zebram_lab.patterns import PATTERNS

pytestmark = pytest.mark.one_kernel

MEMORY = 1536 * MIB
# The rows of those registers, worked out by hand: 256 KiB in each of three channels.
ROW = 768 * KIB
GENOA = {
    "cpu": Options.cpu + ",family=25,model=17",
    "memory": MEMORY,
    "modules": [Path(__file__).with_name("fake-fabric"), KVM_ROOTS],
}
PARAMETERS = "/sys/module/fake_fabric/parameters"
# The interleave register of the first channel, and the one that switches its hashes on.
INTERLEAVE, HASHES = ("df", "0/0/7", 0xE0C), ("df", "0/0/7", 0xE08)


def registers():
    return dumps.epyc(channels=3, ranks=1, row_bits=11)


def set_registers(machine, values):
    lines = []
    for (section, name, address), value in values.items():
        unit = 0
        if section == "pci":
            unit = int(name[-1])
        elif section == "df":
            _, instance, function = map(int, name.split("/"))
            unit = instance * 8 + function
        space = ["msr", "pci", "df", "smn"].index(section)
        lines.append(f"{space:x} {unit:x} {address:x} {value:x}\n")
    script = f'while read -r line; do echo "$line" >{PARAMETERS}/set || exit; done'
    machine.run(script, stdin="".join(lines))


def plug(machine):
    machine.run("modprobe fake-fabric")
    set_registers(machine, registers().registers)
    machine.run(f"echo 1 >{PARAMETERS}/plug")


def refusal(machine, command):
    done = machine.run(command, check=False)
    assert done.status
    return done.stderr


def reserve_as_detected(machine, size):
    advice = machine.run("zebram map detect").stdout.partition("To use it: ")[2]
    assert "--map registers" in advice
    machine.run("modprobe zebram && " + advice.replace("SIZE", size))


@pytest.fixture(scope="module")
def genoa(boot, tmp_path_factory):
    """Its SMBIOS shows LPDDR5, which counts only for maps that are not from the registers."""
    device = bytearray(0x22)
    device[:2], device[0x12] = (17, len(device)), 0x23
    struct.pack_into("<H", device, 0x0C, MEMORY // MIB)
    table = tmp_path_factory.mktemp("smbios") / "device"
    table.write_bytes(device + b"\0\0")
    machine = boot(**GENOA, qemu_args=["-smbios", f"file={table}"], time_limit=240)
    assert "No such device" in refusal(machine, "modprobe zebram-registers")
    assert "modprobe zebram-registers" in refusal(machine, "zebram map registers")
    plug(machine)
    return machine


@pytest.fixture
def epyc(genoa):
    yield genoa
    set_registers(genoa, {key: registers()[key] for key in (INTERLEAVE, HASHES)})
    genoa.run("zebram domain destroy vm; zebram pool release; rm -f /etc/zebram/host.conf")


def numbers(text):
    tree = json.loads(text)
    return {
        (section, unit, int(address, 16)): int(value, 16)
        for section in ("msr", "pci", "df", "smn")
        for unit, values in tree[section].items()
        for address, value in values.items()
    }


def test_the_dump_is_what_the_registers_hold(epyc):
    wanted = numbers(registers().text())
    assert numbers(epyc.run("zebram map registers").stdout) == wanted
    epyc.run(f"echo 3 >{PARAMETERS}/interfere")
    assert numbers(epyc.run("zebram map registers").stdout) == wanted
    epyc.run(f"echo 8 >{PARAMETERS}/interfere")
    assert "busy" in refusal(epyc, "zebram map registers")
    assert int(epyc.get(f"{PARAMETERS}/stray_writes")) == 0
    nobody = "setpriv --reuid 65534 --regid 65534 --clear-groups"
    assert "as root" in refusal(epyc, f"{nobody} zebram map registers")


def test_a_changed_register_stops_new_domains(epyc):
    create = "zebram domain create vm --size 12M --aux-size 3M"
    reserve_as_detected(epyc, "384M")
    epyc.run("zebram map registers >/tmp/dump.json && rmmod zebram-registers")
    epyc.run(f"{create} && zebram audit && zebram domain destroy vm")

    # The rows stay the same, so only the fingerprint can notice this.
    set_registers(epyc, {HASHES: registers()[HASHES] | 0x100})
    assert "was chosen (registers)" in refusal(epyc, create)
    assert "differ from the dump" in refusal(epyc, "zebram pool config --map /tmp/dump.json")
    epyc.run(f"zebram map accept && {create}")

    set_registers(epyc, {INTERLEAVE: 0x10 << 4})
    assert "interleaves 2 channels, but 3" in refusal(epyc, "zebram map accept")


def test_a_pool_size_takes_both_of_two_coupled_rows(epyc):
    reserve = "modprobe zebram && zebram pool reserve --save --map registers,coupled=512,views=none"
    create = "zebram domain create vm --size 24M --aux-size 3M"
    # The control: the same amount from the top of memory has no row together with its twin.
    assert "twin" in refusal(epyc, f"{reserve} --range 1280M-1472M")
    # The second size shrinks the pool.
    for size in ("384M", "192M"):
        epyc.run(f"{reserve} --size {size}")
        pool = [(e["start"], e["bytes"]) for e in epyc.json("zebram pool --json")["extents"]]
        rows = {at // ROW for start, length in pool for at in range(start, start + length, ROW)}
        # A few rows lack their twin, because the kernel cannot vacate the very top of memory.
        assert len(rows & {row ^ 512 for row in rows}) > len(rows) * 2 // 3
    epyc.run(f"{create} && zebram audit")


def test_lpddr_gets_two_guard_rows(epyc):
    epyc.put("zebram-map 1\nviews none\nrun 0 768K 0-2047\n", "/tmp/table.map")
    for parameter, rows in (("", 2), (",guard-rows=1", 1)):
        epyc.run(
            f"modprobe zebram && zebram pool reserve --save --size 192M"
            f" --map /tmp/table.map{parameter} && zebram domain create vm --size 6M --aux-size 3M"
        )
        assert epyc.json("zebram domain list --json")["domains"][0]["guard_rows"] == rows
        epyc.run("zebram audit && zebram domain destroy vm && zebram pool release")


def model_map(file, row_of):
    """The fault model takes a table for one bank, in which each row has ROW bytes."""
    runs = (f"run {piece * ROW} {ROW} {row_of(piece)}\n" for piece in range(MEMORY // ROW))
    file.write_text("zebram-map 1\n" + "".join(runs))
    return str(file)


def hammer(guest, hammerer, pattern, options):
    """The flips by their owner, after 16 sites that are spread over all kinds of neighbours."""
    guest.dram.reset(options)
    owners = Owners(guest)
    hammerer.locate(ROW // 3)
    hammerer.run(PATTERNS[pattern], 16, owners)
    flips = owners.count(guest.dram.flips())
    print(pattern, Path(options.map).name, options.view, flips)
    return flips


@pytest.mark.long
def test_from_detect_to_a_zebra_vm_that_flips_nothing_outside(boot, bench, tmp_path):
    options = DramOptions(map=model_map(tmp_path / "true", lambda piece: piece))
    with Dram(options) as dram:
        host = boot(full=True, **GENOA, plugins=[dram.plugin], time_limit=900)
        dram.attach(host)
        plug(host)
        reserve_as_detected(host, "768M")
        guest = Subject(host, dram, "tenant", ZEBRA)

        set_registers(host, {INTERLEAVE: registers()[INTERLEAVE] ^ 1})
        guest.define()
        assert "was chosen (registers)" in refusal(host, "virsh start tenant")
        set_registers(host, {INTERLEAVE: registers()[INTERLEAVE]})

        with guest:
            host.run("zebram audit")
            hammerer = guest.kernel_hammerer(guest.kernel_regions(ram=True)[1])
            for view in ("plain", "scramble-bit3"):
                flips = hammer(guest, hammerer, "zebra-aware", replace(options, view=view))
                assert flips["guard"] > 0
                assert flips["safe"] == flips["host"] == flips["other_vm"] == flips["table"] == 0
            # The control: if the two halves of memory took turns, flips would reach the host.
            false = model_map(tmp_path / "false", lambda piece: piece % 1024 * 2 + piece // 1024)
            assert hammer(guest, hammerer, "zebra-aware", replace(options, map=false))["host"] > 0
        bench.clear()
