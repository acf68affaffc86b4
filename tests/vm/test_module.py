# SPDX-License-Identifier: GPL-2.0-or-later
"""zebram.ko with the pool and domain commands, on a bare machine. RAM is read from outside."""

import random
import re
import time
from pathlib import Path

import pytest

from zebram_lab import MIB

PROGRAMS = Path(__file__).resolve().parents[2] / "build/release/tests/vm"
MAP = "haswell-2ch-1dimm-2rank,board=flat"
MOUNTS = "/run/zebram/domains"
PAGE = 4096
SIZE = 4 * MIB
POOL = 192 * MIB
PATTERN = 0x5A
# A fenced domain's frames are joined into 2 MiB pages, which count references in another way.
PAGE_SIZES = pytest.mark.parametrize(
    "policy",
    [
        pytest.param("--policy zebra", id="small"),
        pytest.param("--policy fenced", id="huge", marks=pytest.mark.one_kernel),
    ],
)


@pytest.fixture(scope="module")
def shared_machine(boot):
    files = {f"/usr/bin/{name}": PROGRAMS / name for name in ("module-abi", "module-user")}
    return boot(memory=768 * MIB, nodes=2, files=files)


@pytest.fixture
def unloaded(shared_machine):
    """Every test ends by unloading the module, which fails if anything has leaked."""
    yield shared_machine
    if shared_machine.run("test -e /dev/zebram", check=False).status == 0:
        shared_machine.run(f"for name in $(ls {MOUNTS}); do zebram domain destroy $name; done")
        wait_until(lambda: not domains(shared_machine))
        shared_machine.run("rmmod zebram")
    shared_machine.run("rm -rf /etc/zebram")


@pytest.fixture
def empty(unloaded):
    unloaded.run("modprobe zebram")
    return unloaded


@pytest.fixture
def machine(empty):
    empty.run(f"zebram pool reserve --map {MAP} --size {POOL} --save")
    return empty


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def domains(machine):
    return machine.json("zebram domain list --extents")["domains"]


def create(machine, name, options=""):
    """Create a domain, and return the frames of each of its regions."""
    machine.run(f"zebram domain create {name} --size {SIZE} --aux-size 64K {options}")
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


def test_message_says_what_is_missing(unloaded):
    command = "zebram domain create vm --size 64M --aux-size 64K"
    assert "module is not loaded" in refusal(unloaded, command)
    unloaded.run("modprobe zebram")
    assert "no configuration" in refusal(unloaded, command)
    unloaded.run(f"zebram pool config --map {MAP} --size 64M")
    assert "no pool" in refusal(unloaded, command)
    unloaded.run("zebram pool reserve")
    assert "pool is too small" in refusal(unloaded, command)
    unloaded.run(f"zebram pool reserve --size 256M --save && {command}")
    assert "exists already" in refusal(unloaded, command)
    unloaded.run(f"zebram pool config --map {MAP},views=none")
    assert "another map" in refusal(unloaded, "zebram domain create other --size 1M")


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

    def mapped(file, size):
        return list(map(int, machine.run(user(file, "fill frames", size)).stdout.split()))

    assert mapped("first/pc.ram", SIZE) == first["pc.ram"]
    padding = first["spare"] * (SIZE // PAGE // len(first["spare"]))
    assert mapped("first/guard", 2 * SIZE) == first["guard"] + padding

    pool = frames_of(
        (e["start"], e["bytes"]) for e in machine.json("zebram pool --json")["extents"]
    )
    written = {frame for frame in pool if machine.read(frame, PAGE) != bytes(PAGE)}
    assert written == {*first["pc.ram"], *first["guard"], *first["spare"]}


def huge_bytes(machine, file, steps="fill"):
    return int(machine.run(user(file, f"{steps} huge")).stdout) * 1024


def test_huge_pages_reach_their_own_frames_and_come_apart_again(machine):
    frames = create(machine, "vm", "--policy fenced")["pc.ram"]
    assert huge_bytes(machine, "vm/pc.ram") == SIZE
    assert list(map(int, machine.run(user("vm/pc.ram", "fill frames")).stdout.split())) == frames
    machine.run("zebram domain destroy vm")

    switch = "echo {} >/sys/module/zebram/parameters/huge_pages".format
    machine.run(switch(0))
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
    assert byte_values(machine, every_frame(old)) == {0}
    assert create(machine, "vm", policy) == old


def test_killed_users_return_every_frame_zeroed(machine):
    before = machine.json("zebram pool --json")
    regions = create(machine, "vm")
    sizes = {"pc.ram": SIZE, "guard": SIZE + PAGE}
    jobs = [hold(machine, f"vm/{file}", "fill wait", size) for file, size in sizes.items()]
    machine.flip(regions["surplus"][0])
    machine.flip(regions["aux.ram"][0])
    for job in jobs:
        kill(job)
    # The control: nothing but the end of the domain clears them.
    for frames in regions.values():
        assert byte_values(machine, frames) != {0}

    machine.run("zebram domain destroy vm")
    assert byte_values(machine, every_frame(regions)) == {0}
    assert machine.json("zebram pool --json") == before


def test_flips_in_unowned_frames_do_not_reach_the_next_owner(machine):
    regions = create(machine, "vm")
    machine.run("zebram domain destroy vm")
    machine.flip(regions["guard"][0])
    assert byte_values(machine, regions["guard"]) == {0, 1}
    assert create(machine, "vm") == regions
    assert byte_values(machine, regions["guard"]) == {0}


@PAGE_SIZES
def test_failed_frame_is_not_used_again(machine, policy):
    failed = create(machine, "vm", policy)["pc.ram"][5]
    # The write reports that the kernel could not recover the page, but marks it.
    machine.run(f"echo {failed} >/sys/devices/system/memory/hard_offline_page", check=False)
    assert huge_bytes(machine, "vm/pc.ram", "touch") == 0
    assert machine.run(user("vm/pc.ram", "fill"), check=False).status != 0
    machine.run("zebram domain destroy vm")
    assert failed not in every_frame(create(machine, "vm", policy))
    assert machine.json("zebram pool --json")["pool_bytes"] == POOL - PAGE
    machine.run(user("vm/pc.ram", "fill"))


def test_parallel_creations_all_succeed(machine):
    small = "--aux-size 64K --guard-size 0"
    jobs = [machine.spawn(f"zebram domain create vm{i} --size 1M {small}") for i in range(6)]
    for job in jobs:
        job.wait()
    frames = [every_frame(regions_of(domain)) for domain in domains(machine)]
    assert len(frames) == 6
    assert len(set().union(*frames)) == sum(map(len, frames))


def test_ranges_and_nodes(empty):
    empty.run(f"zebram pool reserve --map {MAP} --range 256M-320M --range 448M-512M --save")
    pool = empty.json("zebram pool reserve >/dev/null && zebram pool --json")
    assert {(e["node"], e["start"] >= 384 * MIB) for e in pool["extents"]} == {(0, 0), (1, 1)}
    assert min(every_frame(create(empty, "high", "--node 1"))) >= 448 * MIB
    assert max(every_frame(create(empty, "low", "--node 0 --policy fenced"))) < 320 * MIB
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
