# SPDX-License-Identifier: GPL-2.0-or-later
"""zebram-swap on a made-up /sys. With --root it changes nothing; tests/vm has the rest."""

import json
import re
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[2] / "guest-swapdev/command"
MANIFEST_FILE = "sys/firmware/qemu_fw_cfg/by_name/opt/zebram/manifest/raw"
CONFIG_FILE = "etc/zebram/swap.conf"
OURS = "sys/devices/pci0000:00/0000:00:02.0/0000:05:00.0/0000:06:1f.0"
MANIFEST = (
    "version=1\npci_path=02.0/00.0/1f.0\nguard_bytes=268435456\nline_budget=8\nwindow_ms=64\n"
)
CONFIG = "# mine\nversion=1\nprofile=paper\ncache-size=8M\nsize=150%\npriority=100\n"
STATS = re.findall(r"^\tX\((\w+),", (SOURCE / "../kernel/interface.h").read_text(), re.MULTILINE)

SAVED_OTHERWISE = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be": lambda text: text.encode("utf-16-be"),
    "upper-case": lambda text: text.upper().encode(),
    "spaced": lambda text: text.replace("=", " =\t").replace("\n", "  # né\n\n ").encode(),
    "quoted": lambda text: re.sub("=(.*)", r'="\1"', text).encode(),
    "unterminated": lambda text: text.strip().encode(),
}


class Vm:
    """A hardened VM's files, with a foreign ivshmem device in the same slot of another bus."""

    def __init__(self, root, program):
        self.root = root
        self.program = program
        self.write(MANIFEST_FILE, MANIFEST)
        for device in (OURS, "sys/devices/pci0000:00/0000:00:1f.0"):
            self.add_device(device, 2 << 30)

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def add_device(self, device, size):
        bars = [(0xFE000000, 0xFE0000FF), (0, 0), (4 << 30, (4 << 30) + size - 1), (0, 0)]
        self.write(f"{device}/resource", "".join(f"{a:#018x} {b:#018x} 0x200\n" for a, b in bars))

    def add_disk(self):
        self.write("sys/block/zebram0/zebram/profile", "paper\n")
        for number, name in enumerate(STATS):
            self.write(f"sys/block/zebram0/zebram/{name}", f"{(number + 1) << 32}\n")
        self.write(
            "proc/swaps",
            "Filename Type Size Used Priority\n/dev/zebram01 partition 8 0 5\n"
            "/dev/zebram0      partition\t1024\t\t12\t\t32767\n",
        )

    def run(self, *args, status=0):
        return self.program("zebram-swap", *args, "--root", self.root, status=status)

    def enable(self, *args, status=0):
        return self.run("enable", "--dry-run", *args, status=status)

    def plan(self, *args):
        return dict(line.split("=") for line in self.enable(*args).stdout.split())


@pytest.fixture
def vm(tmp_path, program):
    return Vm(tmp_path, program)


def test_the_manifest_chooses_the_device(vm):
    vm.write(MANIFEST_FILE, MANIFEST + "from_the_future=yes\n")
    plan = vm.plan()
    assert plan["pci_device"] == "0000:06:1f.0"
    assert (plan["guard_bytes"], plan["line_budget"], plan["window_ms"]) == ("268435456", "8", "64")
    assert (plan["priority"], plan["swappiness"], plan["size_bytes"]) == ("32767", "10", "0")


@pytest.mark.parametrize("manifest", [None, "version=1\npci_path=\nguard_bytes=0\n"])
def test_a_vm_without_guard_memory_is_left_alone(vm, manifest):
    (vm.root / MANIFEST_FILE).unlink()
    if manifest:
        vm.write(MANIFEST_FILE, manifest)
    assert "no guard memory" in vm.run("enable", status=1).stderr
    assert "nothing was changed" in vm.run("enable", "--if-present").stderr


def test_unreadable_fw_cfg_is_not_taken_for_an_ordinary_vm(tmp_path, program):
    (tmp_path / "sys/bus/acpi/devices/QEMU0002:00").mkdir(parents=True)
    done = program("zebram-swap", "enable", "--if-present", "--root", tmp_path, status=1)
    assert "qemu_fw_cfg" in done.stderr


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version=1", "version=2\nnew syntax", "upgrade"),
        ("version=1\n", "", "version is missing"),
        ("line_budget=8\n", "", "line_budget is missing"),
        ("line_budget=8", "line_budget=1", "line_budget is '1'"),
        ("window_ms=64", "window_ms=-64", "window_ms is '-64'"),
        ("window_ms=64", "window_ms=64\nwindow_ms=1", "set twice"),
        ("268435456", "9" * 30, "guard_bytes is"),
        ("1f.0", "20.0", "pci_path"),
        ("1f.0", "1f.8", "pci_path"),
        ("1f.0", "1f.0/", "pci_path"),
        ("1f.0", "../1f.0", "pci_path"),
        ("1f.0", "/".join(["00.0"] * 15), "pci_path"),
        ("\n", "\n" + "#" * 5000, "longer than"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_manifest_is_refused(vm, old, new, message):
    vm.write(MANIFEST_FILE, MANIFEST.replace(old, new))
    assert message in vm.enable(status=2).stderr


def test_an_unfit_device_is_refused(vm):
    (vm.root / OURS / "driver").symlink_to("../drivers/uio_pci_generic")
    assert "uio_pci_generic has it" in vm.enable(status=1).stderr
    vm.add_device(OURS, 128 << 20)
    assert "BAR 2 does not hold" in vm.enable(status=1).stderr
    vm.write(MANIFEST_FILE, MANIFEST.replace("00.0", "01.0"))
    assert "no such PCI device" in vm.enable(status=1).stderr


def test_options_override_the_file(vm):
    vm.write(CONFIG_FILE, CONFIG)
    plan = vm.plan("--cache-size", "4 MiB")
    assert (plan["profile"], plan["priority"]) == ("paper", "100")
    assert (int(plan["cache_bytes"]), int(plan["size_bytes"])) == (4 << 20, 384 << 20)


@pytest.mark.parametrize("size", ["1.5G", "1.50 gb", "1536MB", "1536 Mi", "600 %"])
def test_a_size_is_read_as_people_type_it(vm, size):
    assert int(vm.plan("--size", size)["size_bytes"]) == 1536 << 20


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16-le", "utf-32"])
def test_a_short_file_needs_no_version_and_no_space_before_a_comment(vm, encoding):
    vm.write(CONFIG_FILE, "priority=7#né".encode(encoding))
    vm.write(MANIFEST_FILE, MANIFEST + "\0")
    assert vm.plan()["priority"] == "7"


def test_the_shipped_file_shows_the_defaults(vm):
    defaults = vm.plan()
    vm.write(CONFIG_FILE, re.sub(r"(?m)^#(?=\w)", "", (SOURCE / "swap.conf").read_text()))
    assert vm.plan() == defaults


@pytest.mark.parametrize("way", SAVED_OTHERWISE)
def test_files_saved_another_way_mean_the_same(vm, way):
    vm.write(CONFIG_FILE, CONFIG)
    expected = vm.plan()
    vm.write(CONFIG_FILE, SAVED_OTHERWISE[way](CONFIG))
    vm.write(MANIFEST_FILE, SAVED_OTHERWISE[way](MANIFEST))
    assert vm.plan() == expected


@pytest.mark.parametrize(
    "setting",
    [
        "cache-size=0",
        "cache-size=60%",
        "cache-size=1.5M",
        "size=16777216T",
        "size=900%",
        "priority=32768",
        "swappiness=",
        "profile=a b",
        "profile=fastest",
        "profile=secded",
        "colour=blue",
    ],
)
def test_a_bad_setting_is_named(vm, setting):
    name = setting.partition("=")[0]
    assert name in vm.enable(f"--{setting}", status=2).stderr
    vm.write(CONFIG_FILE, f"\r\n{setting}\r\n")
    assert re.search(f"swap.conf:2: .*{name}", vm.enable(status=2).stderr)


@pytest.mark.parametrize("profile", ["strong", "light", "dense", "uncompressed", "xts-sha256"])
def test_every_profile_with_a_check_passes(vm, profile):
    assert vm.plan("--profile", profile.upper())["profile"] == profile


def test_zswap_gets_a_warning(vm):
    for state in "NY":
        vm.write("sys/module/zswap/parameters/enabled", f"{state}\n")
        assert ("zswap" in vm.enable().stderr) == (state == "Y")


def test_status_without_a_device(vm):
    assert json.loads(vm.run("status", "--json", status=1).stdout)["enabled"] is False
    assert "zebram_swap_swapping 0\n" in vm.run("status", "--prometheus", status=1).stdout
    assert "zebram-swap enable" in vm.run("status", status=1).stderr


def test_status_in_every_format(vm):
    vm.add_disk()
    report = json.loads(vm.run("status", "--json").stdout)
    assert [report[name] for name in STATS] == [(n + 1) << 32 for n in range(len(STATS))]
    assert (report["swapping"], report["priority"], report["profile"]) == (True, 32767, "paper")
    assert f"zebram_swap_lost_total {report['lost']}\n" in vm.run("status", "--prometheus").stdout
    assert re.search(r"Advertised size +4096.0 MiB", vm.run("status").stdout)

    (vm.root / "sys/block/zebram0/zebram/lost").unlink()
    assert "same version" in vm.run("status", "--json", status=1).stderr


def test_the_guide_names_every_counter():
    guide = (SOURCE.parents[1] / "docs/guest.md").read_text()
    assert "repaired" in STATS
    assert [name for name in STATS if f"`{name}`" not in guide] == []


def test_usage(vm, program):
    assert "--cache-size" in program("zebram-swap", "--help").stdout
    assert "--json" in program("zebram-swap", "status", "--help").stdout
    for args in ([], ["start"], ["status", "now"], ["status", "--profile=paper"]):
        assert program("zebram-swap", *args, status=2).stderr
    assert "--dry-run" in vm.run("enable", status=2).stderr
