# SPDX-License-Identifier: GPL-2.0-or-later
"""Maps on a running host: the firmware's table, the stated map and the fingerprint."""

import re
import subprocess
from pathlib import Path

import pytest

from zebram_lab import MIB

pytestmark = pytest.mark.one_kernel

SOURCE = Path(__file__).with_name("adxl.asl").read_text()
MEMORY = 384 * MIB
SCAN = "zebram map firmware"
SAVED = "/run/zebram/firmware-scan.map"
CONF = "/etc/zebram/host.conf"
RESERVE = "modprobe zebram && zebram pool reserve --size 96M --save --map "


@pytest.fixture(scope="module")
def boot_with(boot, tmp_path_factory):
    def start(source, *qemu_args):
        file = tmp_path_factory.mktemp("acpi") / "adxl.asl"
        file.write_text(source)
        subprocess.run(["iasl", file], check=True, capture_output=True)
        table = ["-acpitable", f"file={file.with_suffix('.aml')}"]
        return boot(memory=MEMORY, qemu_args=[*table, *qemu_args], time_limit=180)

    return start


@pytest.fixture(scope="module")
def xeon(boot_with):
    machine = boot_with(SOURCE)
    assert "modprobe zebram-adxl" in refusal(machine, SCAN)
    machine.run("modprobe zebram-adxl")
    return machine


def set_fault(machine, number):
    machine.run("dd of=/dev/port bs=1 seek=1023 conv=notrunc", stdin=bytes([number]))


def refusal(machine, command):
    done = machine.run(command, check=False)
    assert done.status
    assert not done.stdout
    return done.stderr


def checks(machine):
    return {entry["name"]: entry for entry in machine.json("zebram check --json || true")["checks"]}


def true_row(address):
    socket, offset = divmod(address, 192 * MIB)
    piece = offset // (768 << 10)
    return socket, piece // 8 * 4 + piece % 4


def test_the_table_is_the_firmwares_and_places_a_domain(xeon):
    set_fault(xeon, 0)
    xeon.run(f"{SCAN} >/tmp/xeon.map")
    pages = range(MIB, MEMORY - MIB, 4096 * 7)
    addresses = "\n".join(map(str, pages)).encode()
    table = xeon.run("zebram map decode --map /tmp/xeon.map", stdin=addresses).stdout
    cells = [line.split(",") for line in table.splitlines()[1:]]
    assert [(int(line[1]), int(line[5])) for line in cells] == [true_row(page) for page in pages]

    xeon.run(
        RESERVE + "/tmp/xeon.map,views=none && zebram domain create vm --size 12M --aux-size 1M"
    )
    assert xeon.json("zebram audit --json")["isolated"]
    assert checks(xeon)["coverage"]["state"] == "ok"
    regions = xeon.json("zebram domain list --json --extents")["domains"][0]["regions"]
    xeon.run("zebram domain destroy vm && zebram pool release")
    safe = {
        true_row(page)
        for region in regions
        for start, size in region["extents"]
        for page in range(start, start + size, 4096)
        if region["kind"] == "safe"
    }
    assert len(safe) >= 8
    assert not any((socket, row + 1) in safe for socket, row in safe)

    xeon.run("sed -i '/^run 0x100000 /d' /tmp/xeon.map")
    assert "RAM at 0x100000" in checks(xeon)["coverage"]["message"]


def test_an_interrupted_scan_resumes(xeon):
    def calls(done):
        return int(re.search(r"with (\d+) calls", done.stderr)[1])

    set_fault(xeon, 0)
    whole = xeon.run(SCAN)
    print(whole.stderr)
    assert calls(whole) < MEMORY // 4096 // 5
    # The scan has begun once it catches SIGTERM, which is bit 14 of that mask.
    begun = "[ $((0x$(sed -n 's/^SigCgt:\\s*//p' /proc/$!/status) >> 14 & 1)) = 1 ]"
    stopped = refusal(xeon, f"{SCAN} & until {begun}; do sleep 0.05; done; kill $!; wait $!")
    assert "run the same command again" in stopped
    assert xeon.run(f"stat -c %a {SAVED} && cp -p {SAVED} /tmp/saved").stdout.strip() == "600"
    resumed = xeon.run(f"{SCAN} && test ! -e {SAVED}")
    assert "resuming after" in resumed.stderr
    assert resumed.stdout == whole.stdout
    # A scan with another step starts afresh, and --step keeps its meaning.
    stepped = xeon.run(f"cp -p /tmp/saved {SAVED} && {SCAN} --step 512K")
    assert "resuming" not in stepped.stderr
    assert re.findall("(?m)^run .*", stepped.stdout) == re.findall("(?m)^run .*", whole.stdout)


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (1, "gives no row"),
        (2, "spans several rows"),
        (3, "spans several sockets"),
        (4, "only a cache"),
        (5, "cannot decode"),
    ],
)
def test_a_table_with_a_fault_is_refused(xeon, fault, words):
    set_fault(xeon, fault)
    assert words in refusal(xeon, SCAN)


def test_a_stated_map_serves_fenced_domains_and_says_so(xeon):
    xeon.run(RESERVE + "stated,row-span=512K,views=none,board=flat")
    assert "fenced policy" in refusal(xeon, "zebram domain create vm --size 16M")
    xeon.run("zebram domain create vm --size 16M --aux-size 2M --policy fenced")
    audit, found = xeon.json("zebram audit --json"), checks(xeon)
    xeon.run("zebram domain destroy vm && zebram pool release")
    assert audit["isolated"]
    assert any("operator's statement" in risk for risk in audit["domains"][0]["uncovered_risks"])
    assert found["map"]["state"] == "warning"
    assert "operator's statement" in found["map"]["message"]
    assert found["bare-metal"]["state"] == "ok"


def test_a_map_that_is_false_here_places_nothing(xeon):
    xeon.run("echo 'zebram-map 1\nrun 0 256K 0-1023' >/tmp/small.map")
    for spec, words in [
        ("/tmp/small.map", "does not describe this host's RAM at 0x10000000"),
        ("haswell-2ch-1dimm-2rank,hole=2G,top=8G", "the map is for Intel boards"),
    ]:
        assert words in refusal(xeon, RESERVE + spec)
        assert words in refusal(xeon, f"zebram pool config --size 32M --map {spec}")
    assert not xeon.json("zebram pool --json")["pool_bytes"]


def test_new_firmware_is_noticed(xeon, boot_with):
    facts = xeon.json("zebram map detect --json || true")
    assert sum(dimm["bytes"] for dimm in facts["dimms"]) == MEMORY
    xeon.run("zebram pool config --size 32M --map haswell-2ch-1dimm-2rank,board=flat")
    assert checks(xeon)["fingerprint"]["state"] == "ok"
    bound = xeon.get(CONF)

    updated = boot_with(SOURCE.replace('"Row"', '"Column"'), "-smbios", "type=0,version=2.0")
    updated.run(
        f"modprobe -a zebram zebram-adxl && mkdir -p /etc/zebram && cat >{CONF}", stdin=bound
    )
    assert "was chosen (firmware)" in refusal(updated, "zebram pool reserve")
    assert checks(updated)["map"]["state"] == "failed"
    updated.run(f"sed -i /^fingerprint/d {CONF}")
    assert checks(updated)["fingerprint"]["state"] == "warning"
    updated.run(f"cat >{CONF} && zebram map accept && zebram pool reserve", stdin=bound)
    assert "does not report rows" in refusal(updated, SCAN)


def test_a_host_that_is_a_vm_must_be_named_one(boot):
    machine = boot(memory=MEMORY, hypervisor_flag=True, time_limit=180)
    reserve = RESERVE + "haswell-2ch-1dimm-2rank,board=flat,views=none"
    create = "zebram domain create vm --size 4M --aux-size 1M"
    assert "--virtual-rows" in refusal(machine, reserve)
    machine.run(f"{reserve} --virtual-rows && {create}")
    assert "vm: isolated, in virtual rows only" in machine.run("zebram audit").stdout
    assert machine.json("zebram audit --json")["domains"][0]["virtual_rows"]
    assert checks(machine)["bare-metal"]["state"] == "warning"

    machine.run(f"sed -i /^rows/d {CONF}")
    audit = machine.json("zebram audit --json || true")
    assert not audit["isolated"]
    assert "itself a VM" in audit["domains"][0]["problems"][0]
    assert checks(machine)["bare-metal"]["state"] == "failed"
    assert "itself a VM" in refusal(machine, f"zebram domain destroy vm && {create}")


@pytest.mark.long
def test_the_module_needs_a_decoder(bare):
    assert "No such device" in refusal(bare, "modprobe zebram-adxl")
