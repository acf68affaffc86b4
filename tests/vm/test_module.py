# SPDX-License-Identifier: GPL-2.0-or-later
"""zebram.ko with the pool and domain commands, on a bare machine. RAM is read from outside."""

import random
import re
from pathlib import Path

import pytest

from vms import wait_until
from zebram_lab import MIB
from zebram_lab.kernel import DEBUG

PROGRAMS = Path(__file__).resolve().parents[2] / "build/release/tests/vm"
MAP = "haswell-2ch-1dimm-2rank,board=flat"
MOUNTS = "/run/zebram/domains"
HUGE_PAGES = "/sys/module/zebram/parameters/huge_pages"
PAGE = 4096
SIZE = 4 * MIB
POOL = 192 * MIB
PATTERN = 0x5A
TRIPWIRE = (0x6996966996696996).to_bytes(8, "little") * (PAGE // 8)
REPLACEMENTS = 31
# A fenced domain's frames are joined into 2 MiB pages, which count references in another way.
PAGE_SIZES = pytest.mark.parametrize(
    "policy",
    [
        pytest.param("--policy zebra", id="small"),
        pytest.param("--policy fenced", id="huge", marks=pytest.mark.one_kernel),
    ],
)


@pytest.fixture(scope="module")
def shared_machine(boot, kernel):
    files = {f"/usr/bin/{name}": PROGRAMS / name for name in ("module-abi", "module-user")}
    # The debug kernel keeps about 200 MiB for itself.
    machine = boot(memory=(960 if kernel == DEBUG else 768) * MIB, nodes=2, files=files)
    yield machine
    if machine.running:
        machine.run("modprobe -r zebram")
        machine.check()


@pytest.fixture
def empty(shared_machine):
    """Loading takes seconds, so the module stays. No test may leave a reference to it."""
    machine = shared_machine
    machine.run("modprobe zebram")
    yield machine
    if machine.run("test -e /dev/zebram", check=False).status == 0:
        machine.run(f"for name in $(ls {MOUNTS}); do zebram domain destroy $name; done")
        wait_until(lambda: not domains(machine))
        machine.run(f"zebram pool release && echo 1 >{HUGE_PAGES}")
        assert machine.get("/sys/module/zebram/refcnt") == b"0\n"
    machine.run("rm -rf /etc/zebram")


@pytest.fixture
def machine(empty):
    empty.run(f"zebram pool reserve --map {MAP} --size {POOL} --save")
    return empty


def domains(machine):
    return machine.json("zebram domain list --extents")["domains"]


def create(machine, name, options=""):
    """Create a domain, and return the frames of each of its regions."""
    machine.run(f"zebram domain create {name} --size {SIZE} --aux-size 64K {options}")
    wait_until(lambda: not any(domain["filling"] for domain in domains(machine)))
    return regions_of(domains(machine)[-1])


def regions_of(domain):
    return {region["name"]: frames_of(region["extents"]) for region in domain["regions"]}


def frames_of(extents):
    return [frame for start, size in extents for frame in range(start, start + size, PAGE)]


def every_frame(regions):
    return {frame for frames in regions.values() for frame in frames}


def contents(machine, frames):
    return b"".join(machine.read(frame, PAGE) for frame in frames)


def byte_values(machine, frames):
    return set(contents(machine, frames))


def armed(machine, frames):
    return all(machine.read(frame, PAGE) == TRIPWIRE for frame in frames)


def user(file, steps, size=SIZE):
    return f"exec module-user {MOUNTS}/{file} {size} {steps}"


def hold(machine, *args):
    job = machine.spawn(user(*args))
    assert job.read_line() == "waiting"
    return job


def kill(job):
    job.kill()
    job.wait(check=False)


def refusal(machine, command):
    result = machine.run(command, check=False)
    assert result.status == 1, result.stderr
    return result.stderr


def test_every_argument_is_checked(empty):
    assert re.fullmatch(r"(\d{3,}) of \1 checks passed\n", empty.run("module-abi").stdout)


def test_message_says_what_is_missing(empty):
    command = "zebram domain create vm --size 64M --aux-size 64K"
    empty.run("rmmod zebram")
    assert "module is not loaded" in refusal(empty, command)
    empty.run("modprobe zebram")
    assert "no configuration" in refusal(empty, command)
    empty.run(f"zebram pool config --map {MAP} --size 64M")
    assert "no pool" in refusal(empty, command)
    empty.run("zebram pool reserve")
    assert "pool is too small" in refusal(empty, command)
    empty.run(f"zebram pool reserve --size 256M --save && {command}")
    assert "exists already" in refusal(empty, command)
    empty.run(f"zebram pool config --map {MAP},views=none")
    assert "another map" in refusal(empty, "zebram domain create other --size 1M")


def test_only_root_and_the_owner_get_in(machine):
    create(machine, "mine", "--user nobody")
    create(machine, "other")
    nobody = "setpriv --reuid nobody --regid nogroup --clear-groups sh -c '{}'".format
    assert "as root" in refusal(machine, nobody("zebram pool"))
    assert "denied" in refusal(machine, nobody(user("other/pc.ram", "fill")))
    machine.run(nobody(user("mine/pc.ram", "fill")))


def test_files_reach_their_own_frames_only(machine):
    first, second = create(machine, "first"), create(machine, "second")
    assert not every_frame(first) & every_frame(second)

    assert mapped_frames(machine, "first/pc.ram") == first["pc.ram"]
    spare = first["spare"][:-REPLACEMENTS]
    padding = spare * (SIZE // PAGE // len(spare))
    assert mapped_frames(machine, "first/guard", size=2 * SIZE) == first["guard"] + padding

    pool = frames_of(
        (e["start"], e["bytes"]) for e in machine.json("zebram pool --json")["extents"]
    )
    written = {frame for frame in pool if machine.read(frame, PAGE) not in (bytes(PAGE), TRIPWIRE)}
    assert written == {*first["pc.ram"], *first["guard"], *spare}


def huge_bytes(machine, file, steps="fill"):
    return int(machine.run(user(file, f"{steps} huge")).stdout) * 1024


def test_huge_pages_reach_their_own_frames_and_come_apart_again(machine):
    frames = create(machine, "vm", "--policy fenced")["pc.ram"]
    assert huge_bytes(machine, "vm/pc.ram") == SIZE
    assert mapped_frames(machine, "vm/pc.ram") == frames
    machine.run("zebram domain destroy vm")

    machine.run(f"echo 0 >{HUGE_PAGES}")
    assert create(machine, "vm", "--policy fenced")["pc.ram"] == frames
    assert not domains(machine)[0]["regions"][0]["huge_pages"]
    assert huge_bytes(machine, "vm/pc.ram") == 0


@PAGE_SIZES
def test_direct_io_lands_in_the_frames(machine, policy):
    frames = create(machine, "vm", policy)["pc.ram"]
    data = random.Random(1).randbytes(2 * MIB)
    machine.put(data, "/var/tmp/disk")
    machine.run(user("vm/pc.ram", "direct </var/tmp/disk", 2 * MIB))
    assert contents(machine, frames[: 2 * MIB // PAGE]) == data


@PAGE_SIZES
@pytest.mark.parametrize("steps", ["", "pin unmap", "lend unmap"], ids=["mapping", "pin", "pipe"])
def test_referenced_frames_keep_their_owner(machine, steps, policy):
    old = create(machine, "vm", policy)
    job = hold(machine, "vm/pc.ram", f"fill {steps} wait")
    machine.run("zebram domain destroy vm && sleep 0.5")
    new = create(machine, "vm", policy)
    dying = domains(machine)[0]
    assert (dying["dying"], dying["open_files"]) == (True, 0 if steps else 1)
    assert not every_frame(old) & every_frame(new)
    assert byte_values(machine, old["pc.ram"]) == {PATTERN}

    machine.run("zebram domain destroy vm")
    assert "still holds domains" in refusal(machine, "zebram pool release")
    assert "in use" in refusal(machine, "rmmod zebram")

    kill(job)
    wait_until(lambda: not domains(machine))
    assert armed(machine, every_frame(old))
    assert create(machine, "vm", policy) == old


def test_killed_users_return_every_frame_wiped(machine):
    before = machine.json("zebram pool --json")
    regions = create(machine, "vm")
    sizes = {"pc.ram": SIZE, "guard": SIZE + PAGE}
    jobs = [hold(machine, f"vm/{file}", "fill wait", size) for file, size in sizes.items()]
    for job in jobs:
        kill(job)
    # The control: nothing but the end of the domain clears them.
    for name in ("pc.ram", "guard", "spare"):
        assert PATTERN in byte_values(machine, regions[name])

    machine.run("zebram domain destroy vm")
    assert armed(machine, every_frame(regions))
    assert machine.json("zebram pool --json") == before


def test_flips_in_unowned_frames_do_not_reach_the_next_owner(machine):
    regions = create(machine, "vm")
    machine.run("zebram domain destroy vm")
    machine.flip(regions["guard"][0])
    assert not armed(machine, regions["guard"])
    assert create(machine, "vm") == regions
    assert byte_values(machine, regions["guard"]) == {0}


def test_a_small_domain_is_ready_while_a_large_one_is_zeroed(empty):
    empty.run(f"zebram pool reserve --map {MAP} --size 480M --save")
    start = "zebram domain create {} --size {} --policy fenced --aux-size 64K >/dev/null".format
    script = f"""
        {start("small", SIZE)} && ({user("small/pc.ram", "fill")}) && zebram domain destroy small
        {start("large", "192M")} && {start("small", SIZE)} && ({user("small/pc.ram", "count")})
        zebram domain list --json >/run/states
        {user("large/pc.ram", "count", 192 * MIB)}
    """
    # On one CPU, a real-time process lets the kernel's workers run only while it waits for them.
    # The first line loads the programs, so that it does not wait for the disk later.
    empty.put(script.encode(), "/run/order")
    assert empty.run("chrt --fifo 1 sh -e /run/order").stdout.split() == ["0", "0"]
    states = {d["name"]: d["filling"] for d in empty.json("cat /run/states")["domains"]}
    assert states == {"large": True, "small": False}


def offline(machine, how, frame):
    command = f"echo {frame} >/sys/devices/system/memory/{how}_offline_page"
    return machine.run(command, check=False).status == 0


def mapped_frames(machine, file, steps="fill", size=SIZE):
    return list(map(int, machine.run(user(file, f"{steps} frames", size)).stdout.split()))


@PAGE_SIZES
def test_a_lost_page_is_announced_and_stays_lost_until_it_is_discarded(machine, kernel, policy):
    regions = create(machine, "vm", policy)
    frames, failed = regions["pc.ram"], regions["pc.ram"][5]
    job = hold(machine, "vm/pc.ram", "listen fill wait count")
    assert offline(machine, "hard", failed)
    assert job.read_line() == "optional 5"
    # Moving the page now would turn the loss into wrong data.
    offline(machine, "soft", failed)
    job.write(b"\n")
    assert job.read_line() == "required 5"
    job.wait()

    frames[5] = regions["spare"][-REPLACEMENTS]
    assert mapped_frames(machine, "vm/pc.ram", "discard fill") == frames
    last = SIZE // PAGE - 1
    # Linux 6.1 does not mark an error that a process injects as consumed.
    kind = "optional" if kernel == "6.1" else "required"
    assert machine.run(user("vm/pc.ram", "listen fill consume")).stdout == f"{kind} {last}\n"

    machine.run("zebram domain destroy vm")
    assert not {failed, frames[last]} & every_frame(create(machine, "vm", policy))
    machine.run(user("vm/pc.ram", "fill"))


@PAGE_SIZES
def test_a_weak_frame_is_replaced_from_the_domains_own_rows(machine, policy):
    regions = create(machine, "vm", policy)
    frames, spares = regions["pc.ram"], regions["spare"][-REPLACEMENTS:]
    job = hold(machine, "vm/pc.ram", "fill pin wait count")
    assert not offline(machine, "soft", frames[-1])
    # The second failure is that of the first one's replacement.
    assert offline(machine, "soft", frames[5])
    assert offline(machine, "soft", spares[0])
    job.write(b"\n")
    assert job.read_line() == str(SIZE)
    job.wait()
    frames[5] = spares[1]
    assert mapped_frames(machine, "vm/pc.ram") == frames


def test_failed_padding_is_replaced_and_other_frames_are_left_to_the_kernel(machine):
    regions = create(machine, "vm")
    assert offline(machine, "hard", regions["spare"][0])
    padding = mapped_frames(machine, "vm/guard", size=SIZE + PAGE)[-1]
    assert padding == regions["spare"][-REPLACEMENTS]
    assert offline(machine, "hard", regions["surplus"][0])

    # The control: the kernel itself refuses to move a page that is on none of its lists.
    kernel_text = 16 * MIB
    assert not offline(machine, "soft", kernel_text)


def test_parallel_creations_all_succeed(machine):
    small = "--aux-size 64K --guard-size 0"
    jobs = [machine.spawn(f"zebram domain create vm{i} --size 1M {small}") for i in range(6)]
    for job in jobs:
        job.wait()
    frames = [every_frame(regions_of(domain)) for domain in domains(machine)]
    assert len(frames) == 6
    assert len(set().union(*frames)) == sum(map(len, frames))


def test_ranges_and_nodes(empty):
    border = empty.options.memory // 2
    low_end, high_start = border - 32 * MIB, border + 32 * MIB
    ranges = (f"--range {start}-{start + 160 * MIB}" for start in (low_end - 160 * MIB, high_start))
    empty.run(f"zebram pool reserve --map {MAP} {' '.join(ranges)} --save")
    pool = empty.json("zebram pool reserve >/dev/null && zebram pool --json")
    assert {(e["node"], e["start"] >= border) for e in pool["extents"]} == {(0, 0), (1, 1)}
    assert min(every_frame(create(empty, "high", "--node 1"))) >= high_start
    assert max(every_frame(create(empty, "low", "--node 0 --policy fenced"))) < low_end
    assert "on node 2" in refusal(empty, "zebram domain create none --size 1M --node 2")


def test_memory_goes_back_to_the_host(empty):
    def free():
        return int(re.search(r"MemFree: *(\d+)", empty.get("/proc/meminfo").decode())[1]) * 1024

    for ending in ("zebram pool release", "rmmod zebram"):
        empty.run(f"zebram pool reserve --map {MAP} --size 128M")
        before = free()
        empty.run(ending)
        # Freed pages may wait on a CPU's own list, where they are not counted.
        assert free() - before > 64 * MIB


def test_pool_that_would_starve_the_host_is_refused(empty):
    assert "could vacate only" in refusal(empty, f"zebram pool reserve --map {MAP} --size 660M")
    assert empty.json("zebram pool --json")["pool_bytes"] == 0
