# SPDX-License-Identifier: GPL-2.0-or-later
"""The audit of plain QEMU, which it must judge by its page tables and not by its domain."""

import pytest

from qemus import idle_qemu

pytestmark = pytest.mark.one_kernel

SWITCH = "/sys/module/zebram/parameters/require_cover"
PAGES = 32 * 256


@pytest.fixture(scope="module")
def machine(boot):
    machine = boot(memory=768 << 20)
    machine.run(
        "modprobe zebram &&"
        " zebram pool reserve --map haswell-2ch-1dimm-2rank,board=flat --size 320M --save &&"
        " zebram domain create one --size 32M --aux-size 4M >/run/one &&"
        " zebram domain create two --size 32M --aux-size 4M >/run/two &&"
        f" echo 0 >{SWITCH}"
    )
    return machine


def qemu(machine, arguments):
    """Without the library, which the machine lets pass, so that the audit has faults to find."""
    return idle_qemu(machine, f"-machine q35 {arguments}", prefix="")


def audit(machine, options=""):
    (found,) = machine.json(f"zebram audit one --json {options}", check=False)["domains"]
    return found


def backend(path, size="32M"):
    return f"-object memory-backend-file,id=other,share=on,size={size},mem-path={path}"


def test_every_page_is_found(machine):
    with idle_qemu(machine, "-machine q35 $(cat /run/one)"):
        found = audit(machine, "--strict")
    assert found["isolated"] and found["uncovered_blocks"] == []
    assert (found["safe_pages"], found["guard_pages"], found["stray_pages"]) == (PAGES, PAGES, 0)
    assert "Half-Double" in found["uncovered_risks"][0]


def test_a_qemu_without_the_cover_is_rejected(machine):
    with qemu(machine, "$(cat /run/one)"):
        found = audit(machine)
    assert not found["isolated"] and not found["tables_guarded"]
    assert 256 * 1024 in [block["bytes"] for block in found["uncovered_blocks"]]
    assert "table pages are in ordinary rows" in found["problems"][-1]


def test_a_domain_that_backs_only_part_of_the_ram_is_rejected(machine):
    with qemu(machine, "-m 64 " + backend("/run/zebram/domains/one/pc.ram")):
        found = audit(machine)
    assert not found["isolated"] and "32 MiB of its 64 MiB" in found["problems"][0]


def test_a_process_in_two_domains_is_rejected(machine):
    with qemu(machine, "$(cat /run/one) " + backend("/run/zebram/domains/two/pc.ram")):
        assert "domain two" in audit(machine)["problems"][0]


def test_status_lists_the_domains(machine):
    status = machine.json("zebram status --json")
    assert [(d["name"], d["policy"]) for d in status["domains"]] == [
        ("one", "zebra"),
        ("two", "zebra"),
    ]


def test_metrics_follow_the_audit(machine):
    def isolated():
        done = machine.run("zebram metrics --output /run/zebram.prom", check=False)
        line = 'zebram_domain_isolated{domain="one",vm="",policy="zebra"} '
        return done.status, machine.get("/run/zebram.prom").decode().split(line)[1][0]

    assert isolated() == (0, "1")
    with qemu(machine, "-m 64 " + backend("/run/zebram/domains/one/pc.ram")):
        assert isolated() == (1, "0")


def test_check_sees_what_the_next_boot_would_lack(machine):
    def states():
        report = machine.json("zebram check --json", check=False)
        return {check["name"]: check["state"] for check in report["checks"]}

    machine.run("touch /boot/vmlinuz-5.10.0-9-amd64 /boot/vmlinuz-$(uname -r)")
    before = states()
    assert {before[name] for name in ("module", "pool", "next-kernel", "secure-boot")} == {"ok"}
    # A newer kernel without the module, and a stand-in for the firmware's variable.
    variable = "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
    machine.run("touch /boot/vmlinuz-9.0.0-1-amd64 && mount -t tmpfs none /sys/firmware")
    machine.put(b"\6\0\0\0\1", variable)
    after = states()
    machine.run("umount /sys/firmware")
    assert (after["next-kernel"], after["secure-boot"]) == ("failed", "failed")
