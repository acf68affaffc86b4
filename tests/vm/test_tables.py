# SPDX-License-Identifier: GPL-2.0-or-later
"""`harden --isolate`: QEMU's own memory, and the table pages of a VM that has no domain.

The lab's module kvm-roots names the top tables. The others are found by walking RAM from outside.
"""

import re
import struct
from contextlib import ExitStack

import pytest

from vm.striped import FILES, Taker, meminfo, node_pages, pages_in
from vms import domains, refusal, wait_until_clean
from zebram_lab import MIB, Guest, System
from zebram_lab.guard import PAGE
from zebram_lab.kvm import KVM_ROOTS

pytestmark = pytest.mark.long

PARAMETERS = "/sys/module/kvm_roots/parameters"
LEVELS, PRESENT, LARGE, ADDRESS = 4, 1, 1 << 7, (1 << 52) - PAGE


@pytest.fixture(scope="module")
def rig(boot):
    """The unit stripes the node at boot, as on an operator's host."""
    host = boot(
        full=True,
        memory=2560 * MIB,
        cmdline="numa=fake=2 systemd.wants=zebram-node.service",
        files=FILES,
        modules=[KVM_ROOTS],
        time_limit=600,
    )
    host.run("systemctl is-active zebram-node && modprobe kvm-roots")
    host.set_up_zebram("704M")
    return host


@pytest.fixture
def hardened(rig):
    def make(name, options, confined=False):
        system = System(kernel=rig.options.kernel, memory=256 * MIB, files=FILES)
        guest = guests.push(Guest(rig, name, system))
        if not confined:
            guest.unconfine()
        guest.harden(options)
        guest.define()
        return guest

    with ExitStack() as guests:
        yield make
    wait_until_clean(rig)


def walk(guest):
    """The addresses of the VM's tables, and of its 4 KiB pages by guest address."""
    host, tables, pages = guest.host, set(), {}

    def visit(table, level, start):
        tables.add(table)
        for index, entry in enumerate(struct.unpack("<512Q", host.read(table, PAGE))):
            address = start + index * PAGE * 512 ** (level - 1)
            if entry & PRESENT and level == 1:
                pages[address] = entry & ADDRESS
            elif entry & PRESENT and not entry & LARGE:
                visit(entry & ADDRESS, level - 1, address)

    host.virsh(f"suspend {guest.name}")
    try:
        listing = host.run(f"echo {guest.pid} >{PARAMETERS}/pid; cat {PARAMETERS}/roots").stdout
        for root in (roots := set(map(int, listing.split()))):
            visit(root, LEVELS, 0)
        by_node = [meminfo(host, node)["SecPageTables"] for node in (0, 1)]
    finally:
        host.virsh(f"resume {guest.name}")
    print(f"{guest.name}: {len(tables)} tables map {len(pages)} pages; KVM counts {by_node}")
    # The walk has missed none: KVM counts all of its tables but the top ones.
    assert len(tables - roots) == sum(by_node)
    return tables, pages


def audit(guest):
    report = guest.host.json(f"zebram audit --no-monitor --json {guest.name}", check=False)
    return report["domains"][0]


def names_the_tables(found):
    return any("table pages" in risk for risk in found["uncovered_risks"])


def test_with_isolate_qemus_memory_is_in_safe_rows(rig, hardened):
    guest = hardened("isolated", "--isolate", confined=True)
    guest.start()
    assert re.match(r"libvirt-.* \(enforce\)", rig.get(f"/proc/{guest.pid}/attr/current").decode())
    taken = Taker(guest).take(4096).pages()
    tables, pages = walk(guest)

    # These are the tables that the CPU uses: they lead to what the guest wrote, in its domain.
    marks = [int.from_bytes(rig.read(pages[page], 8), "little") for page in taken]
    assert marks == list(range(1, len(taken) + 1))
    (store,) = rig.json("zebram domain list --extents")["table_stores"]
    assert len(tables) > 40 and tables <= pages_in(store["regions"][0]["extents"])
    (domain,) = domains(rig)
    (ram,) = [region for region in domain["regions"] if region["name"] == "pc.ram"]
    assert {pages[page] for page in taken} <= pages_in(ram["extents"])

    found = audit(guest)
    assert found["isolated"] and found["tables_guarded"] and not names_the_tables(found)
    process = rig.json(f"zebram audit --pid {guest.pid} --json", check=False)
    assert process["isolated"], [m for m in process["uncovered"] if m["kind"] == "private"]


def test_without_it_they_are_not(rig, hardened):
    guest = hardened("ordinary", "--policy none")
    guest.start()
    tables, _ = walk(guest)
    print(f"{len(tables & node_pages(rig, 'safe'))} are in safe rows")
    assert tables - node_pages(rig, "safe")
    found = audit(guest)
    assert not found["tables_guarded"] and names_the_tables(found)


def test_it_needs_no_domain_and_the_audit_knows_policy_none(rig, hardened):
    guest = hardened("rowless", "--policy none --isolate", confined=True)
    guest.start()
    assert walk(guest)[0] <= node_pages(rig, "safe")
    found = audit(guest)
    assert found["hardened"] and found["tables_guarded"] and not found["isolated"]
    assert "--policy none" in found["problems"][0]

    other = hardened("plain", "--undo")
    rig.virsh("start --paused plain")
    assert not audit(other)["hardened"]
    text = rig.run("zebram audit", check=False).stdout
    assert "plain: not hardened" in text and "rowless: hardened with --policy none" in text
    status = rig.json("zebram status --json")
    assert (status["unprotected"], status["policy_none"]) == (["plain", "rowless"], ["rowless"])
    assert "\nzebram_policy_none_vms 1\n" in rig.run("zebram metrics").stdout


def test_no_start_if_qemu_does_not_load_the_library(rig, hardened):
    """AppArmor has the loader ignore LD_PRELOAD when libvirt runs a QEMU without a profile."""
    assert "pass-withheld" in refusal(hardened("unconfined", "--policy none --isolate"))
    assert "not bound to the striped node" in rig.run("journalctl -t zebram").stdout
