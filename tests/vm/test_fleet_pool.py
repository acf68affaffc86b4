# SPDX-License-Identifier: GPL-2.0-or-later
"""What a fleet asks of the pool: its capacity, shrinking, Nova's settings and Proxmox's starts."""

import configparser
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from clouds import nova_libraries
from qemus import idle_qemu
from zebram_lab import MIB

pytestmark = pytest.mark.one_kernel

ROOT = Path(__file__).resolve().parents[2]
MAP = "haswell-2ch-1dimm-2rank,board=flat"
POOL = 256 * MIB
CONF = "/etc/zebram/host.conf"


@pytest.fixture(scope="module")
def booted(boot):
    machine = boot(memory=768 * MIB)
    machine.run("modprobe kvm_amd && modprobe zebram")
    return machine


@pytest.fixture
def machine(booted):
    booted.run(f"rm -f {CONF}; zebram pool reserve --map {MAP} --size {POOL} --save")
    yield booted
    booted.run(
        "for name in $(ls /run/zebram/domains); do zebram domain destroy $name; done;"
        " while zebram domain list | grep -q dying; do sleep 0.1; done"
    )


def refusal(machine, command):
    done = machine.run(command, check=False)
    assert done.status == 1, done
    return done.stderr


def pool_bytes(machine):
    return machine.json("zebram pool --json")["pool_bytes"]


def gauge(metrics, name):
    return int(re.search(f"(?m)^zebram_{re.escape(name)} (\\d+)$", metrics)[1])


NOVA_READS = """
import json, sys
import nova.conf
from nova.compute import provider_config
nova.conf.CONF([], default_config_files=[sys.argv[1] + "/nova.conf"])
print(json.dumps({
    "providers": provider_config.get_provider_configs(sys.argv[1]),
    "reserved": nova.conf.CONF.reserved_host_memory_mb,
    "ratio": nova.conf.CONF.ram_allocation_ratio,
}))
"""


@pytest.fixture(scope="module")
def nova_reads():
    environment = {"PYTHONPATH": nova_libraries()}
    return lambda folder: subprocess.run(
        [sys.executable, "-c", NOVA_READS, folder],
        env=environment,
        capture_output=True,
        text=True,
        timeout=600,
    )


# This comes first, so that no machine holds the lab while Nova is downloaded.
@pytest.mark.long
def test_novas_own_validator_accepts_the_files(nova_reads, machine, tmp_path):
    def written(settings):
        machine.run(f"cat >>{CONF}", stdin=settings)
        conf = machine.run("zebram pool nova --smallest 16M --output /run/nova.yaml").stdout
        (tmp_path / "nova.conf").write_text(conf)
        (tmp_path / "provider.yaml").write_bytes(machine.get("/run/nova.yaml"))
        done = nova_reads(tmp_path)
        assert done.returncode == 0, done.stderr
        read, ours = json.loads(done.stdout), configparser.ConfigParser()
        ours.read_string(conf)
        assert read["reserved"] == ours.getint("DEFAULT", "reserved_host_memory_mb") != 512
        assert read["ratio"] == 1
        return read["providers"]

    assert written("") == {}
    provider = written("unhardened = fence\nunhardened-guard-rows = 1\n")["$COMPUTE_NODE"]
    assert provider["traits"]["additional"] == ["CUSTOM_ZEBRAM_FENCED", "CUSTOM_ZEBRAM_GUARD_ROWS"]
    # The control.
    file = tmp_path / "provider.yaml"
    file.write_text(file.read_text().replace("CUSTOM_", ""))
    assert "only custom traits" in nova_reads(tmp_path).stderr


@pytest.mark.parametrize("policy", ["zebra", "fenced"])
def test_as_many_domains_are_created_as_were_promised(machine, policy):
    shape = f"8M --policy {policy} --aux-size 32M"
    promised = machine.json(f"zebram pool --json --capacity {shape}")["vms"]
    assert promised > 1
    for number in range(promised):
        machine.run(f"zebram domain create vm{number} --size {shape}")
    error = refusal(machine, f"zebram domain create extra --size {shape}")
    assert machine.json(f"zebram pool --json --capacity {shape}")["vms"] == 0
    # "Free" is one figure, wherever it is printed.
    free = re.search(r"free +([\d.]+ \w+)", machine.run("zebram pool").stdout)[1]
    assert f"of which {free} is free" in error
    assert f"of which {free} is free" in machine.run("zebram status").stdout


def test_the_largest_vm_of_the_metrics_starts_and_sets_off_the_alert(machine):
    before = machine.run("zebram metrics").stdout
    largest = gauge(before, 'pool_largest_vm_bytes{node="0",policy="fenced"}')
    assert gauge(before, 'pool_largest_vm_bytes{node="any",policy="zebra"}') < largest / 2
    create = "zebram domain create vm --policy fenced --aux-size 64M --size"
    refusal(machine, f"{create} {largest + 2 * MIB}")
    machine.run(f"{create} {largest}")
    after = machine.run("zebram metrics").stdout
    rules = (ROOT / "dist/alerts.yml").read_text()
    share = float(re.search(r"zebram_pool_free_bytes < (\S+) \* zebram_pool_bytes", rules)[1])
    assert gauge(after, "pool_free_bytes") < share * POOL < gauge(before, "pool_free_bytes")


def test_a_running_vms_own_rows_count_as_room_for_its_resize(machine):
    def fits(name, mib):
        xml = (
            f"<domain type='kvm'><name>{name}</name><memory unit='M'>{mib}</memory>"
            "<os><type machine='q35'>hvm</type></os></domain>"
        )
        command = "zebram harden --policy fenced | zebram pool --fits - --json"
        return json.loads(machine.run(command, check=False, stdin=xml).stdout)["fits"]

    # The hook names a domain after a hash of its VM's name.
    key = machine.run("printf web | sha256sum").stdout[:24]
    machine.run(f"zebram domain create zebram-{key} --policy fenced --size 96M")
    assert fits("web", 160) and not fits("web", 256)
    assert not fits("other", 160)


def test_the_pool_shrinks_under_a_running_vm(machine):
    def host_free():
        machine.run("echo 1 >/proc/sys/vm/stat_refresh")
        return int(re.search(r"MemFree: *(\d+)", machine.get("/proc/meminfo").decode())[1]) * 1024

    arguments = machine.run("zebram domain create vm --size 16M --aux-size 4M").stdout.strip()
    with idle_qemu(machine, f"-accel kvm {arguments}"):
        error = refusal(machine, "zebram pool reserve --size 16M --save")
        assert "leave out" in refusal(machine, "zebram pool reserve --range 32M-34M --save")
        assert (
            pool_bytes(machine) == machine.json("zebram pool config --json")["pool_bytes"] == POOL
        )

        least = int(re.search(r"fences hold (\d+)M", error)[1]) * MIB
        owned = POOL - machine.json("zebram pool --json")["unowned_bytes"]
        assert owned < least < POOL / 2
        before = host_free()
        report = machine.json(f"zebram pool reserve --size {least} --save --json")
        assert report["changed"] and report["pool_bytes"] == least
        assert host_free() - before > (POOL - least) / 2
        assert machine.json("zebram audit vm --json")["isolated"]

        again = machine.run(f"zebram pool reserve --size {least} --save --json")
        assert not json.loads(again.stdout)["changed"] and "changed:" not in again.stderr
        assert "after the next boot" in machine.run(f"zebram pool config --size {POOL}").stderr
        assert "changed: the pool has claimed" in machine.run("zebram pool reserve").stderr
        assert pool_bytes(machine) == POOL and machine.json("zebram audit vm --json")["isolated"]


def test_nova_is_offered_the_trait_only_by_a_host_that_fences(machine):
    nova = "zebram pool nova --smallest 16M --headroom 0 --json --output /run/provider.yaml"
    assert machine.json(nova)["traits"] == []
    machine.run(f"echo 'unhardened = fence' >>{CONF}")
    advice = machine.json(nova)
    assert advice["traits"] == ["CUSTOM_ZEBRAM_FENCED"] and advice["changed"]
    total = int(re.search(r"MemTotal: *(\d+)", machine.get("/proc/meminfo").decode())[1]) // 1024
    instances = (total - advice["reserved_host_memory_mb"]) // 16
    assert instances > 1
    for number in range(instances):
        machine.run(f"zebram domain create vm{number} --size 16M --policy fenced")
    # The running instances are for Placement to subtract.
    assert machine.json(nova) == {**advice, "changed": False}
    machine.run("echo 'meta: {}' >/run/provider.yaml")
    assert "somebody else" in refusal(machine, nova)
    machine.run("rm /run/provider.yaml")


HOOK = "/usr/lib/zebram/proxmox-hook 100"
RUN = "/var/run/qemu-server"
BOARDS = {
    "pc": "-device pci-bridge,id=pci.1,chassis_nr=1,bus=pci.0,addr=0x1e"
    " -device pci-bridge,id=pci.2,chassis_nr=2,bus=pci.0,addr=0x1f",
    "q35": "-device i82801b11-bridge,id=pcidmi,bus=pcie.0,addr=0x1e"
    " -device pci-bridge,id=pci.0,chassis_nr=1,bus=pcidmi,addr=0x1",
}
GENERATION = "5a656252-414d-4000-8000-000000000100"


class Proxmox:
    """Takes the steps of Proxmox's `qm start` and `qm stop` for one VM."""

    def __init__(self, machine):
        self.machine = machine
        self.configure("")
        self.args = machine.run(f"{HOOK} args").stdout.strip()
        self.configure(f"args: {self.args}\n")

    def configure(self, lines, memory=32):
        snapshot = "\n[before]\nmemory: 4096\nnuma: 1\n"
        text = f"{lines}memory: {memory}\nnuma: 0\nvmgenid: {GENERATION}\n{snapshot}"
        self.machine.put(text, "/etc/pve/nodes/lab/qemu-server/100.conf")

    def kvm(self, args, board="pc"):
        return (
            f"/usr/bin/kvm -name web,debug-threads=on -no-shutdown"
            f" -chardev socket,id=qmp,path={RUN}/100.qmp,server=on,wait=off"
            f" -mon chardev=qmp,mode=control -pidfile {RUN}/100.pid -daemonize"
            f" -smp 1,sockets=1,cores=1,maxcpus=1 -nodefaults -boot menu=on,strict=on"
            f" -vnc unix:{RUN}/100.vnc,password=on -cpu kvm64 -m 32 {BOARDS[board]}"
            f" -device vmgenid,guid={GENERATION} -device VGA,id=vga,bus=pci.0,addr=0x2"
            " -device virtio-balloon-pci,id=balloon0,bus=pci.0,addr=0x3,free-page-reporting=on"
            " -device virtio-scsi-pci,id=scsihw0,bus=pci.0,addr=0x5"
            " -netdev user,id=net0,restrict=on"
            " -device virtio-net-pci,netdev=net0,bus=pci.0,addr=0x12,id=net0"
            f" -machine type={board} {args}"
        )

    def pid(self):
        return int(self.machine.get(f"{RUN}/100.pid"))

    def wait_for_end(self):
        self.machine.run(f"while grep -qs . /proc/{self.pid()}/cmdline; do sleep 0.1; done", 60)
        self.machine.run("while zebram domain list | grep -q 'pve-100.*in use'; do sleep 0.1; done")

    def stop(self):
        self.machine.run(f"{HOOK} pre-stop && kill -KILL {self.pid()}")
        self.wait_for_end()
        self.machine.run(f"{HOOK} post-stop")


@pytest.fixture
def proxmox(machine):
    machine.run(
        f"mkdir -p {RUN} /etc/pve/nodes/lab/qemu-server /etc/pve/zebram && rm -f /etc/pve/zebram/*"
        " && dpkg-divert --local --rename --add /usr/bin/kvm"
        " && install /usr/lib/zebram/proxmox-kvm /usr/bin/kvm"
    )
    return Proxmox(machine)


@pytest.mark.parametrize("board", ["pc", pytest.param("q35", marks=pytest.mark.long)])
def test_a_command_line_of_proxmoxs_shape_starts_protected(machine, proxmox, board):
    machine.run(f"{HOOK} pre-start && {proxmox.kvm(proxmox.args, board)}")
    assert "pve-100: isolated" in machine.run(f"{HOOK} post-start").stdout
    (audit,) = machine.json("zebram audit pve-100 --json")["domains"]
    assert audit["pids"] == [proxmox.pid()] and audit["safe_pages"] * 4096 == 32 * MIB
    assert audit["guard_pages"] and audit["aux_pages"] and audit["table_pages"]
    assert machine.get(f"/proc/{proxmox.pid()}/cmdline").startswith(b"/usr/bin/kvm\0")
    proxmox.stop()
    assert machine.json("zebram domain list --json")["domains"] == []


def test_the_hookscript_fails_closed(machine, proxmox):
    proxmox.configure("")
    assert f"--args '{proxmox.args}'" in refusal(machine, f"{HOOK} pre-start")
    proxmox.configure(f"args: {proxmox.args}\n", memory="current=48")
    assert "-m 48M" in refusal(machine, f"{HOOK} pre-start")
    proxmox.configure(f"args: {proxmox.args}\nhugepages: 2\n")
    assert "hugepages" in refusal(machine, f"{HOOK} pre-start")
    proxmox.configure(f"args: {proxmox.args}\n")
    machine.put("--aux-size 1G # for many displays\n", "/etc/pve/zebram/100")
    assert "pool is too small" in refusal(machine, f"{HOOK} pre-start")
    # Without the hookscript there is no domain, and QEMU does not fall back on ordinary memory.
    assert "pve-100" in refusal(machine, proxmox.kvm(proxmox.args))

    machine.run(f"rm /etc/pve/zebram/100 && {HOOK} pre-start")
    # The control for the slot: our default is that of Proxmox's bridge.
    default_slot = proxmox.args.replace("addr=19.0", "addr=1e.0")
    assert "not available" in refusal(machine, proxmox.kvm(default_slot))
    # A QEMU that has somehow started without its domain is ended.
    machine.run(f"{HOOK} pre-start && {proxmox.kvm('-S')}")
    assert "has been stopped" in refusal(machine, f"{HOOK} post-start")
    proxmox.wait_for_end()

    machine.run("rm /usr/bin/kvm && dpkg-divert --local --rename --remove /usr/bin/kvm")
    assert "dpkg-divert" in refusal(machine, f"{HOOK} pre-start")
