# SPDX-License-Identifier: GPL-2.0-or-later
"""zebram-swap.ko and its command in one emulated guest, whose guard memory is a file of ours."""

import hashlib
import json
import mmap
import os
import random
import signal
import time

import pytest

from zebram_lab import GIB, MIB, Options
from zebram_lab.bench import instructions
from zebram_lab.kernel import DEBUG

PAGE = 4096
GUARD_BYTES = 128 * MIB
SMALL_GUARD_BYTES = 16 * MIB
DISK = "/dev/zebram0"
SYSFS = "/sys/block/zebram0/zebram"
CGROUP = "/sys/fs/cgroup/fill"
FOREIGN = "0000:00:10.0"
PROFILES = ("default", pytest.param("paper", marks=pytest.mark.long))
OTHER_PROFILES = ("strong", "light", "dense", "uncompressed", "xts-sha256")
MANIFEST = """version=1
pci_path=11.0/00.0/01.0
guard_bytes={}
line_budget=8
window_ms=64
"""


class SwapGuest:
    """Our ivshmem device sits behind two bridges; a foreign twin comes first on the root bus."""

    def __init__(self, boot, folder, guard_bytes=GUARD_BYTES, **options):
        self.guard, self.foreign = folder / "guard", folder / "foreign"
        (folder / "manifest").write_text(MANIFEST.format(guard_bytes))
        arguments = f"""
            -object memory-backend-file,id=foreign,share=on,size=2G,mem-path={self.foreign}
            -object memory-backend-file,id=guard,share=on,size=2G,mem-path={self.guard}
            -device ivshmem-plain,memdev=foreign,addr=10.0
            -device pcie-root-port,id=root,chassis=1,addr=11.0
            -device pcie-pci-bridge,id=bridge,bus=root
            -device ivshmem-plain,memdev=guard,bus=bridge,addr=01.0
            -fw_cfg name=opt/zebram/manifest,file={folder}/manifest
        """
        for path in (self.guard, self.foreign):
            path.touch()
            os.truncate(path, 2 * GIB)
        self.machine = boot(memory=256 * MIB, qemu_args=arguments.split(), **options)
        self.run = self.machine.run

    def status(self):
        return self.machine.json("zebram-swap status --json", check=False)

    def drain(self):
        self.run(f"echo 1 >{SYSFS}/drain_cache")

    def scrub(self):
        self.run(f"echo 1 >{SYSFS}/scrub")

    def withhold_ram(self, size):
        """Leaves less to fill, which is slow under emulation."""
        self.run(f"sysctl vm.nr_hugepages={size // (2 * MIB)}")

    def store(self, data, page=0):
        place = f"seek={page * PAGE} oflag=direct,seek_bytes"
        self.run(f"dd of={DISK} bs=64K iflag=fullblock {place}", stdin=data)
        self.drain()

    def read(self, page, count=1):
        """The pages' SHA-256, or None after an I/O error."""
        copy = f"dd if={DISK} of=/run/pages bs=4K skip={page} count={count} iflag=direct"
        done = self.run(f"{copy} && sha256sum </run/pages", check=False)
        assert done.status == 0 or "Input/output error" in done.stderr
        return done.stdout[:64] or None

    def used_offsets(self):
        """The start of each page of guard memory whose first 256 bytes hold data."""
        with self.guard.open("rb", buffering=0) as file:
            starts = range(0, GUARD_BYTES, PAGE)
            return [at for at in starts if os.pread(file.fileno(), 256, at).count(0) < 32]

    def damage(self, offset, mask):
        with self.guard.open("r+b") as file:
            old = os.pread(file.fileno(), len(mask), offset)
            os.pwrite(file.fileno(), bytes(a ^ b for a, b in zip(old, mask, strict=True)), offset)

    def reset(self):
        self.withhold_ram(0)
        self.run("zebram-swap disable")
        with self.guard.open("r+b") as file, mmap.mmap(file.fileno(), GUARD_BYTES) as memory:
            memory.madvise(mmap.MADV_REMOVE)


def noise(pages):
    return random.Random(pages).randbytes(pages * PAGE)


def digest(data):
    return hashlib.sha256(data).hexdigest()


def untouched(path, offset=0):
    """Whether a sparse file has had no write from `offset` on."""
    with path.open("rb") as file:
        try:
            os.lseek(file.fileno(), offset, os.SEEK_DATA)
        except OSError:
            return True
    return False


@pytest.fixture(scope="module")
def running():
    return {}


@pytest.fixture
def guest(boot, bench, running, tmp_path):
    """Shared while it lives, with the device down and guard memory blank."""
    if "guest" not in running or running["guest"].machine is not bench.machine:
        running["guest"] = SwapGuest(boot, tmp_path, cpus=2)
    running["guest"].reset()
    return running["guest"]


@pytest.mark.parametrize("profile", PROFILES)
def test_fio_verifies_writes_and_trims(guest, profile):
    guest.run(f"zebram-swap enable --no-swapon --profile {profile} --cache-size 256K")
    common = f"--filename={DISK} --direct=1 --verify=crc32c --verify_state_save=0 --size=4M"
    jobs = """
        --name=noise --rw=randwrite --bsrange=4k-64k
        --name=packed --offset=8M --rw=randwrite --bs=4k --buffer_compress_percentage=60
        --name=large --offset=16M --rw=write --bs=2M
        --name=doomed --offset=24M --rw=write --bs=64k
        --name=buffered --offset=32M --size=1M --rw=randwrite --bs=1k --direct=0 --end_fsync=1
        --name=trim --stonewall --offset=24M --rw=randtrim --bs=16k --verify=0
        --name=zeros --stonewall --offset=24M --rw=read --bs=64k --verify=pattern --verify_pattern=0
    """
    report = guest.machine.json(f"fio --output-format=json {common} {' '.join(jobs.split())}", 300)
    for job in report["jobs"]:
        checked = job["trim" if job["jobname"] == "trim" else "read"]["io_bytes"]
        assert job["error"] == 0 and checked >= MIB, job["jobname"]

    status = guest.status()
    assert status["guard_used_bytes"] > 8 * MIB
    assert (status["swapping"], status["repaired"], status["lost"]) == (False, 0, 0)
    guest.run(f"blkdiscard -f {DISK}")
    status = guest.status()
    assert (status["stored_bytes"], status["guard_used_bytes"]) == (0, 0)
    assert guest.read(0, 64) == digest(bytes(64 * PAGE))


@pytest.mark.one_kernel
def test_parts_of_pages_are_refused_or_left_alone(guest):
    guest.run("zebram-swap enable --no-swapon")
    data = noise(4)
    guest.store(data)
    for command in (
        f"dd if=/dev/zero of={DISK} bs=512 count=1 oflag=direct",
        f"blkdiscard -f -o 512 -l 4096 {DISK}",
    ):
        assert guest.run(command, check=False).status
    assert guest.read(0, 4) == digest(data)
    guest.run(f"blkdiscard -f --zeroout -o 4096 -l 4096 {DISK}")
    assert guest.read(0, 4) == digest(data[:PAGE] + bytes(PAGE) + data[2 * PAGE :])


@pytest.mark.parametrize("profile", PROFILES)
def test_flips_are_repaired_counted_and_announced(guest, profile):
    guest.run(f"zebram-swap enable --no-swapon --profile {profile} --cache-size 4K")
    data = noise(256)
    guest.store(data)
    assert guest.read(0, 256) == digest(data)
    assert guest.status()["repaired"] == 0

    events = guest.machine.spawn("exec udevadm monitor --kernel --property -s block")
    while "KERNEL - " not in events.read_line():
        pass
    guest.run("dmesg -C")
    victims = guest.used_offsets()[::4][:40]  # no record is as long as the gap
    for offset in victims:
        guest.damage(offset + 100, b"\x10")
    assert guest.read(0, 256) == digest(data)
    guest.drain()
    guest.scrub()  # a read need not look at the parity, where some of the flips are
    status = guest.status()
    assert (status["repaired"], status["repaired_bits"], status["lost"]) == (40, 40, 0)

    while events.read_line() != "ZEBRAM_REPAIRED=40":
        pass
    events.kill()
    assert 0 < guest.run("dmesg").stdout.count("flipped bits") < 40


@pytest.mark.parametrize("profile", PROFILES)
def test_damage_beyond_repair_is_an_error_and_never_wrong_bytes(guest, profile):
    guest.run(f"zebram-swap enable --no-swapon --profile {profile} --cache-size 4K")
    data = noise(8)
    pages = [digest(data[at : at + PAGE]) for at in range(0, len(data), PAGE)]
    guest.store(data)
    assert [guest.read(page) for page in range(8)] == pages

    guest.damage(guest.used_offsets()[3], random.Random(1).randbytes(2048))
    results = [guest.read(page) for page in range(8)]
    assert all(result in (page, None) for result, page in zip(results, pages, strict=True))
    assert guest.status()["lost"] == results.count(None) > 0
    assert "is lost" in guest.run("dmesg").stdout

    guest.store(data)
    assert guest.read(0, 8) == digest(data)


def test_the_cipher_uses_aes_ni_though_udev_has_not_loaded_it(guest):
    users = "cat /sys/module/aesni_intel/refcnt"
    guest.run("modprobe zebram-swap")
    idle = int(guest.run(users).stdout)
    guest.run("zebram-swap enable --no-swapon")
    assert int(guest.run(users).stdout) > idle


def survives_a_burst(guest, profile):
    """Four bytes in each code word of a whole page's record, which even `light` corrects."""
    guest.run(f"zebram-swap enable --no-swapon --profile {profile} --cache-size 4K")
    data = noise(1) + b"".join(noise(size)[: size * 200].ljust(PAGE) for size in range(1, 20))
    # Each CPU fills its own part of guard memory, so the first record need not be the lowest.
    guest.store(data[:PAGE])
    first = guest.used_offsets()[0]
    guest.store(data[PAGE:], page=1)
    guest.damage(first, b"\xff" * 128)
    assert guest.read(0, 20) == digest(data)
    status = guest.status()
    assert (status["repaired"], status["repaired_bits"], status["lost"]) == (1, 1024, 0)
    assert (status["compressed_bytes"] < 12 * PAGE) == (profile != "uncompressed")


@pytest.mark.long
@pytest.mark.parametrize("profile", OTHER_PROFILES)
def test_every_profile_runs_in_the_kernel(guest, profile):
    survives_a_burst(guest, profile)


@pytest.mark.long
def test_the_scrubber_repairs_what_nobody_reads(guest):
    for seconds in (0, 1):
        guest.reset()
        guest.run(f"zebram-swap enable --no-swapon --scrub-seconds {seconds}")
        guest.store(noise(4))
        guest.damage(guest.used_offsets()[0], b"\x01")
        wait = f"until grep -qx 1 {SYSFS}/repaired; do sleep 0.2; done"
        guest.run(f"timeout {60 if seconds else 2} sh -c '{wait}'", check=False)
        assert guest.status()["repaired"] == seconds


@pytest.mark.one_kernel
def test_reading_two_pages_in_turn_past_the_cache_is_slowed(guest):
    guest.run("zebram-swap enable --no-swapon --cache-size 4K")
    guest.store(noise(2))
    job = f"--filename={DISK} --direct=1 --rw=read --size=8k --io_size=1600k"
    before = guest.status()
    start = time.monotonic()
    guest.run(f"fio --name=hammer {job}")
    elapsed = time.monotonic() - start
    after = guest.status()
    assert after["reads"] - before["reads"] >= 400
    assert after["waits"] > before["waits"]
    assert elapsed >= (200 / 8 - 1) * 0.064


@pytest.mark.one_kernel
def test_swapping_survives_flips_and_reports_loss(guest):
    """A cgroup's limit makes one process swap, so that no other loses a page."""
    guest.run("zebram-swap enable --cache-size 1M")
    guest.run("cd /sys/fs; mountpoint -q cgroup || mount -t cgroup2 none cgroup")
    guest.run("echo +memory >/sys/fs/cgroup/cgroup.subtree_control")
    guest.run(f"mkdir -p {CGROUP} && echo 8M >{CGROUP}/memory.max")
    fill = guest.machine.spawn(f"echo $$ >{CGROUP}/cgroup.procs && exec fill 16")
    assert fill.read_line(300) == "filled"
    assert guest.status()["stored_bytes"] > 6 * MIB

    offsets = guest.used_offsets()
    for offset in offsets[::50]:
        guest.damage(offset + 64, b"\x01")
    fill.write("\n")
    assert json.loads(fill.read_line(300)) == {"pages": 4096, "wrong": 0, "lost": 0}
    assert guest.status()["repaired"] >= len(offsets[::50]) / 2

    for offset in guest.used_offsets()[::20]:
        guest.damage(offset, random.Random(offset).randbytes(1024))
    fill.write("\n")
    result = fill.wait(300, check=False)
    # It counts a SIGBUS in its test pages, but dies of one in its own variables.
    if result.status != 128 + signal.SIGBUS:
        verdict = json.loads(result.stdout.splitlines()[-1])
        assert verdict["wrong"] == 0 < verdict["lost"]

    status = guest.status()
    assert status["lost"] > 0 and status["failed_writes"] == 0
    assert status["stored_bytes"] < MIB  # freed slots are given back


@pytest.mark.long
def test_more_data_than_ram_and_no_disabling_meanwhile(guest):
    guest.run("zebram-swap enable")
    guest.withhold_ram(140 * MIB)
    fill = guest.machine.spawn("exec fill 100")
    assert fill.read_line(300) == "filled"
    done = guest.run("zebram-swap disable", check=False)
    assert done.status == 1 and "more than is free" in done.stderr
    assert guest.status()["swapping"]
    fill.kill()
    fill.wait(check=False)


@pytest.mark.long
def test_enable_twice_disable_and_unload(guest):
    guest.run("sysctl vm.swappiness=77")
    guest.run("zebram-swap enable & zebram-swap enable && wait $!")
    assert "already up" in guest.run("zebram-swap enable --swappiness 20").stderr
    status = guest.status()
    assert (status["swapping"], status["priority"]) == (True, 32767)
    assert guest.run("sysctl -n vm.swappiness").stdout == "10\n"
    assert guest.run("rmmod zebram_swap", check=False).status

    guest.run("zebram-swap disable && zebram-swap disable && rmmod zebram_swap")
    assert guest.run("sysctl -n vm.swappiness").stdout == "77\n"
    assert guest.status()["enabled"] is False
    guest.run("zebram-swap enable")


@pytest.mark.one_kernel
@pytest.mark.parametrize("profile", ["bare", "nonsense"])
def test_a_profile_without_a_check_is_refused(guest, profile):
    done = guest.run(f"zebram-swap enable --profile {profile}", check=False)
    assert done.status == 2 and profile in done.stderr
    assert guest.status()["enabled"] is False


@pytest.mark.one_kernel
def test_hibernation_is_refused_while_enabled(guest):
    begin = "dd if=/dev/snapshot count=0"  # opening it starts a hibernation, closing it ends that
    guest.run(begin)
    guest.run("zebram-swap enable")
    assert "busy" in guest.run(begin, check=False).stderr
    assert guest.run("echo disk >/sys/power/state", check=False).status
    assert "hibernating would lose" in guest.run("dmesg").stdout


@pytest.mark.long
def test_losing_the_device_under_a_user_gives_errors(guest):
    guest.run("zebram-swap enable --no-swapon")
    guest.store(noise(4))
    unbind = (
        "basename $(readlink /sys/block/zebram0/device) >/sys/bus/pci/drivers/zebram-swap/unbind"
    )
    script = f"exec 3<{DISK}; {unbind}; dd bs=4K count=1 iflag=direct <&3 | wc -c"
    assert guest.run(script).stdout == "0\n"
    guest.run("rmmod zebram_swap")


@pytest.mark.long
def test_only_our_part_of_our_device_is_touched(boot, tmp_path):
    guest = SwapGuest(boot, tmp_path, guard_bytes=SMALL_GUARD_BYTES)
    guest.run("zebram-swap enable --no-swapon")
    size = guest.status()["advertised_bytes"]
    assert 0.85 * SMALL_GUARD_BYTES <= size < SMALL_GUARD_BYTES
    guest.machine.put(noise(256), "/run/noise")
    guest.run(
        f"while cat /run/noise; do :; done | head -c {size} |"
        f" dd of={DISK} bs=1M iflag=fullblock oflag=direct",
        600,
    )
    guest.drain()
    assert guest.status()["guard_pages"] == size // PAGE
    assert not untouched(guest.guard, size)
    assert untouched(guest.guard, SMALL_GUARD_BYTES)
    assert untouched(guest.foreign)

    device = f"/sys/bus/pci/devices/{FOREIGN}"
    assert guest.run(f"cat {device}/device {device}/enable").stdout.split() == ["0x1110", "0"]
    assert guest.run(f"echo {FOREIGN} >/sys/bus/pci/drivers/zebram-swap/bind", check=False).status
    assert "uncached" not in guest.run("dmesg").stdout


@pytest.mark.long
@pytest.mark.parametrize(
    ("cpu", "cmdline", "features"),
    [("Nehalem", "clearcpuid=ssse3", set()), ("Westmere", "", {"aes", "ssse3"})],
    ids=["plain", "ssse3"],
)
def test_older_cpus_store_and_repair(boot, tmp_path, cpu, cmdline, features):
    guest = SwapGuest(boot, tmp_path, cpu=f"{cpu},vendor=AuthenticAMD", cmdline=cmdline)
    flags = guest.run("grep ^flags /proc/cpuinfo").stdout.split()
    assert {"aes", "ssse3", "avx2"}.intersection(flags) == features
    survives_a_burst(guest, "default")


@pytest.mark.long
def test_a_page_takes_few_more_instructions_than_in_zram(bench, kernel):
    """These are counts, so they do not depend on the speed of the machine that runs the lab."""
    if kernel == DEBUG:
        pytest.skip("the counts would be mostly those of KASAN and lockdep")
    bench.clear()
    counts = instructions.run(Options(kernel=kernel), rounds=1)
    assert counts["heap-write"]["ratio"] <= 1.5 and counts["heap-read"]["ratio"] <= 2, counts


@pytest.mark.long
def test_a_full_overcommitted_device_ends_in_an_oom_kill_and_loses_nothing(boot, tmp_path):
    guest = SwapGuest(boot, tmp_path, guard_bytes=SMALL_GUARD_BYTES)
    guest.run("zebram-swap enable --size 800%")
    guest.withhold_ram(140 * MIB)
    bystander = guest.machine.spawn("exec choom -n -1000 -- fill 8")
    assert bystander.read_line(300) == "filled"

    hog = guest.run("exec choom -n 1000 -- fill 200", 600, check=False)
    assert hog.status == 128 + signal.SIGKILL
    assert "Out of memory: Killed process" in guest.run("dmesg").stdout
    status = guest.status()
    assert status["failed_writes"] > 0 and status["stored_bytes"] > MIB

    bystander.write("\n")
    assert json.loads(bystander.read_line(300)) == {"pages": 2048, "wrong": 0, "lost": 0}
    assert guest.status()["lost"] == 0


@pytest.mark.long
def test_the_unit_enables_swap_at_boot(boot, tmp_path):
    guest = SwapGuest(
        boot,
        tmp_path,
        systemd=True,
        cmdline="systemd.wants=zebram-swap.service",
        masked=("libvirtd.service", "apparmor.service"),
        files={"/etc/zebram/swap.conf": "priority = 1234\n"},
    )
    guest.run("systemctl is-system-running --wait", 300, check=False)
    assert guest.status()["priority"] == 1234
    guest.run("systemctl stop zebram-swap")
    assert guest.status()["enabled"] is False
