# SPDX-License-Identifier: GPL-2.0-or-later
"""zebram-swapd on ordinary files, driven by other people's NBD clients."""

import errno
import json
import mmap
import os
import random
import re
import select
import signal
import socket
import struct
import subprocess
import threading
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import nbd
import pytest

SWAPD = Path(__file__).parents[2] / "build/bin/zebram-swapd"
PAGE, MIB = 4096, 1 << 20
MARK = b"a page of the guest's, "


def sized(path, size):
    with path.open("wb") as file:
        file.truncate(size)
    return path


def run(*command, check=True):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=300)
    assert not (check and done.returncode), done.stdout + done.stderr
    return done


class Server:
    def __init__(self, folder, options, size):
        self.guard, self.socket = sized(folder / "guard", size), folder / "socket"
        self.uri = f"nbd+unix:///?socket={self.socket}"
        self.process = subprocess.Popen(
            [SWAPD, "--guard-file", self.guard, "--socket", self.socket, *options],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        greeting = self.process.stderr.readline()
        if "io_uring is not available" in greeting:
            pytest.skip(greeting)
        assert "serving" in greeting
        self.size = int(greeting.split()[2])

    def connect(self):
        client = nbd.NBD()
        client.set_strict_mode(0)  # the server is to do the refusing
        client.connect_uri(self.uri)
        return client

    def counters(self):
        self.process.send_signal(signal.SIGUSR1)
        return json.loads(self.process.stdout.readline())

    def kill(self):
        self.process.kill()
        return self.process.communicate()[1]

    @contextmanager
    def memory(self):
        with self.guard.open("r+b") as file, mmap.mmap(file.fileno(), 0) as memory:
            yield memory


@pytest.fixture
def folder():
    """Not tmp_path, which can be too long for a socket."""
    with TemporaryDirectory() as name:
        yield Path(name)


@pytest.fixture
def serve(folder):
    with ExitStack() as servers:

        def start(*options, size=16 * MIB):
            server = Server(folder, options, size)
            servers.callback(server.kill)
            return server

        yield start


def pages(count, seed=1):
    """Of every compressibility."""
    chance = random.Random(seed)
    return b"".join(
        chance.randbytes(chance.choice([0, 64, 2000, PAGE])).ljust(PAGE, b"z") for _ in range(count)
    )


def error_of(call, *args):
    with pytest.raises(nbd.Error) as caught:
        call(*args)
    return caught.value.errnum


def drive_nbdcopy(server, folder):
    (folder / "in").write_bytes(data := pages(server.size // PAGE))
    run("nbdcopy", "--flush", folder / "in", server.uri)
    run("nbdcopy", server.uri, folder / "out")
    assert (folder / "out").read_bytes() == data


def drive_qemu_io(server, folder):
    """A page of one byte stays in the index, so the short writes are what reach the file."""
    odd = range(9 * MIB + 100, 13 * MIB, 4 * PAGE)
    script = [
        *(f"write -P 3 {offset} 5000" for offset in odd),
        *(f"read -P 3 {offset} 5000" for offset in odd),
        "write -P 1 0 8M",
        "write -P 2 4001 70003",
        "write -z 100001 9000",
        "discard 1M 64K",
        "flush",
        "read -P 1 0 4001",
        "read -P 2 4001 70003",
        "read -P 1 74004 25997",
        "read -P 0 100001 9000",
        "read -P 1 109001 939575",
        "read -P 0 1M 64K",
        "read -P 1 1088K 7104K",
    ]
    done = run("qemu-io", "-f", "raw", *(f"-c{line}" for line in script), server.uri)
    assert done.stdout.count("ops;") == len(script) - 1 and "failed" not in done.stdout


def drive_fio(server, folder):
    jobs = [
        "--name=pages --rw=randwrite --bs=4k --iodepth=16 --verify=crc32c",
        "--name=trim --rw=randtrim --bs=64k --io_size=2M",
        "--name=unaligned --rw=randwrite --bs=1500 --iodepth=8 --verify=crc32c",
        "--name=ranges --rw=write --bsrange=600-70000 --bs_unaligned --verify=crc32c",
    ]
    common = f"--ioengine=nbd --uri={server.uri} --size=8M --stonewall --verify_state_save=0"
    report = folder / "fio.json"
    run("fio", "--output-format=json", f"--output={report}", *" ".join([common, *jobs]).split())
    results = json.loads(report.read_text())["jobs"]
    assert [job["error"] for job in results] == [0] * len(jobs)
    assert all(job["read"]["io_bytes"] or job["trim"]["io_bytes"] for job in results)


CLIENTS = [drive_nbdcopy, drive_qemu_io, drive_fio]


@contextmanager
def flipping(server):
    """Flips the same bit in every 2 KiB of the file again and again, so flips never add up.

    The server is stopped for each round, or putting a byte back could undo a write.
    """
    done = threading.Event()

    def flip(memory):
        while not done.wait(0.002):
            server.process.send_signal(signal.SIGSTOP)
            os.waitpid(server.process.pid, os.WUNTRACED)
            memory[8::2048] = memory[8::2048].translate(bytes(n ^ 4 for n in range(256)))
            server.process.send_signal(signal.SIGCONT)

    with server.memory() as memory:
        thread = threading.Thread(target=flip, args=[memory])
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()


def test_nbdinfo_sees_one_export_and_its_limits(serve):
    server = serve()
    (export,) = json.loads(run("nbdinfo", "--json", "--list", server.uri).stdout)["exports"]
    assert 0.85 * 16 * MIB < export["export-size"] == server.size < 16 * MIB
    assert export["can_trim"] and export["can_zero"] and not export["is_read_only"]
    assert (export["block_size_minimum"], export["block_size_maximum"]) == (1, MIB)
    assert run("nbdinfo", server.uri.replace("///", "///other"), check=False).returncode
    assert server.socket.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("drive", CLIENTS)
def test_clients_get_their_data_back(serve, folder, drive):
    drive(server := serve(), folder)
    assert server.counters()["repaired"] == 0


@pytest.mark.parametrize("drive", CLIENTS)
def test_clients_get_their_data_back_while_bits_flip(serve, folder, drive):
    server = serve()
    with flipping(server):
        for _ in range(50):
            drive(server, folder)
            if server.counters()["repaired"]:
                break
    counters = server.counters()
    assert counters["repaired"] and not counters["lost"]
    assert "was repaired" in server.kill()


def test_a_lost_page_is_an_error_until_it_is_replaced(serve):
    server, data = serve(), random.Random(1).randbytes(MIB)
    client = server.connect()
    client.pwrite(data, 0)
    assert client.pread(PAGE, PAGE) == data[PAGE : 2 * PAGE]
    with server.memory() as memory:
        memory[:] = bytes(len(memory))
    assert error_of(client.pread, PAGE, 0) == errno.EIO
    assert error_of(client.pread, MIB, 0) == errno.EIO
    assert error_of(client.pwrite, b"part", 10) == errno.EIO
    assert error_of(client.zero, 10, 10) == errno.EIO
    client.pwrite(data[:PAGE], 0)
    assert client.pread(PAGE, 0) == data[:PAGE]
    assert server.counters()["lost"]


def test_pages_that_nobody_reads_are_repaired(serve):
    server = serve(size=MIB)
    server.connect().pwrite(random.Random(1).randbytes(MIB // 2), 0)
    with server.memory() as memory:
        sound = memory[:]
        memory[8] ^= 1
        deadline = time.monotonic() + 60
        while memory[:] != sound and time.monotonic() < deadline:
            time.sleep(0.05)
        assert memory[:] == sound
    assert server.counters().items() >= {"repaired": 1, "reads": 0}.items()


def damage(server, places):
    """Fills the disk, and flips a bit in so many of its records."""
    server.connect().pwrite(random.Random(1).randbytes(MIB), 0)
    with server.memory() as memory:
        for place in range(places):
            memory[8 + place * 4 * PAGE] ^= 1


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_the_log_counts_every_repair_of_a_burst(serve):
    server = serve("--scrub-seconds", "1", size=2 * MIB)
    damage(server, 20)
    wait_for(lambda: server.counters()["repaired"] >= 15)
    time.sleep(1.5)
    repaired, lines = server.counters()["repaired"], []
    while not lines or f"({repaired} so far)" not in lines[-1]:
        assert select.select([server.process.stderr], [], [], 60)[0], lines
        lines += os.read(server.process.stderr.fileno(), MIB).decode().splitlines()
    assert "more repaired" in lines[-1] and len(lines) < repaired


def test_scrub_seconds_sets_the_pace_of_a_large_disk(serve):
    """At 4 MiB a second, the scrub would take four minutes to get to the end of this disk."""
    server = serve("--scrub-seconds", "1", size=1024 * MIB)
    client = server.connect()
    for mib in range(1, 25):
        client.pwrite(random.Random(mib).randbytes(MIB), server.size - mib * MIB)
    with server.memory() as memory:
        memory[8] ^= 1
    wait_for(lambda: server.counters()["repaired"])


def test_control_no_scrub_repairs_nothing(serve):
    server = serve("--scrub-seconds", "0", size=2 * MIB)
    damage(server, 20)
    time.sleep(1.5)
    assert server.counters()["repaired"] == 0


def test_the_status_file_has_the_counters_and_the_place_of_each_repair(serve, folder):
    status = folder / "status"
    server = serve("--status-file", status, size=2 * MIB)
    assert status.stat().st_mode & 0o777 == 0o600
    damage(server, 1)
    # struct swapd_status, with its twenty counters.
    layout = struct.Struct("<2Q20QQ2Q2I")
    wait_for(lambda: layout.unpack_from(status.read_bytes())[22])
    fields = layout.unpack_from(status.read_bytes())
    assert (fields[0], fields[2]) == (1, server.size)
    count, _, offset, length, bits = fields[22:]
    assert (count, bits) == (1, 1) and offset <= 8 < offset + length
    server.process.terminate()
    server.process.wait(60)
    assert not status.exists()


def test_retries_of_a_lost_page_do_not_make_the_server_wait(serve):
    server = serve("--scrub-seconds", "0")
    client = server.connect()
    client.pwrite(random.Random(1).randbytes(MIB), 0)
    with server.memory() as memory:
        memory[:] = bytes(len(memory))
    assert error_of(client.pread, PAGE, 0) == errno.EIO
    waits = server.counters()["waits"]
    assert {error_of(client.pread, PAGE, 0) for _ in range(500)} == {errno.EIO}
    assert server.counters()["waits"] == waits


def test_requests_past_the_limits_are_refused_and_change_nothing(serve):
    server, data = serve(), pages(256)
    client = server.connect()
    client.pwrite(data, 0)
    assert error_of(client.pread, MIB + 1, 0) == errno.EINVAL
    assert error_of(client.pwrite, bytes(MIB + 1), 0) == errno.EINVAL
    assert error_of(client.pread, 2, server.size - 1) == errno.EINVAL
    assert error_of(client.pwrite, b"ab", 2**64 - 1) == errno.ENOSPC
    assert error_of(client.trim, server.size + 1, 0) == errno.EINVAL
    assert client.pread(MIB, 0) == data


def test_a_stalled_or_broken_client_harms_no_other(serve):
    server = serve()
    greet = struct.pack(">IQII", 3, 0x49484156454F5054, 1, 0)
    read = struct.pack(">IHHQQI", 0x25609513, 0, 0, 1, 0, MIB)
    with ExitStack() as sockets:
        others = [sockets.enter_context(socket.socket(socket.AF_UNIX)) for _ in range(7)]
        for other in others:
            other.connect(str(server.socket))
        others[0].sendall(greet + read * 100)  # and never reads
        client = server.connect()
        with pytest.raises(nbd.Error):
            server.connect()
        others[1].sendall(b"GET / HTTP/1.0\r\n\r\n")
        assert len(others[1].makefile("rb").read()) == 18
        client.pwrite(b"kept", 5)
    assert client.pread(4, 5) == b"kept"
    log = server.kill()
    assert "the limit is 8" in log and "dropped" in log


def test_mkswap_makes_a_linux_swap_area(serve, folder):
    server = serve("--mkswap")
    run("nbdcopy", server.uri, folder / "image")
    found = run("/sbin/blkid", "-p", folder / "image").stdout
    assert 'TYPE="swap"' in found and 'LABEL="zebram-swap"' in found


def test_once_admits_one_client_and_ends_with_it(serve):
    server = serve("--once")
    client = server.connect()
    with pytest.raises(nbd.Error):
        server.connect()
    client.pwrite(b"x", 0)
    client.shutdown()
    assert server.process.wait(60) == 0
    assert json.loads(server.process.stdout.read())["writes"] == 1


def test_sigterm_removes_the_socket(serve):
    server = serve()
    server.process.terminate()
    assert server.process.wait(60) == 0 and not server.socket.exists()


@pytest.mark.parametrize("same_file", [True, False], ids=["same safe file", "control"])
def test_qemu_never_reads_blank_pages_from_a_restarted_server(serve, folder, program, same_file):
    options = ["--safe-file", sized(folder / "safe", 32 * MIB)]
    server = serve(*options)
    image = f"driver=nbd,server.type=unix,server.path={server.socket},reconnect-delay=1"
    with subprocess.Popen(
        ["qemu-io", "--image-opts", image],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as qemu:
        print("write -P 7 0 4K", file=qemu.stdin, flush=True)
        assert "wrote 4096" in qemu.stdout.readline()
        server.kill()
        server.socket.unlink()
        if same_file:
            again = ["--guard-file", server.guard, "--socket", server.socket, *options]
            assert "has been used" in program("zebram-swapd", *again, status=1).stderr
        else:
            serve()
        qemu.stdin.write("read -P 0 0 4K\n")
        qemu.stdin.close()
        output = qemu.stdout.read()
    assert ("Input/output error" if same_file else "read 4096/4096") in output


def has_aes_key(memory):
    """In an expanded AES-128 key, most words are the XOR of the last and the fourth last."""
    words = int.from_bytes(memory, "little")
    sums = (words ^ words >> 96 ^ words >> 128).to_bytes(len(memory), "little")
    return any(
        len(set(memory[found.start() : found.end()])) > 64
        for found in re.finditer(rb"(?:\0{12}(?!\0{4})....){8}", sums, re.S)
    )


def holders(pid, holds):
    """The names of the writable mappings whose contents satisfy `holds`."""
    names = set()
    with open(f"/proc/{pid}/mem", "rb", 0) as memory:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            span, access, *_, name = [*line.split(), "anonymous"][:6]
            start, end = (int(number, 16) for number in span.split("-"))
            writable = access.startswith("rw") and "io_uring" not in name
            if writable and holds(os.pread(memory.fileno(), end - start, start)):
                names.add(Path(name).name)
    return names


@pytest.mark.parametrize("place", ["safe", "anonymous"], ids=["safe file", "control"])
def test_the_key_the_pages_and_the_stack_are_only_in_the_safe_file(serve, folder, place):
    safe = ["--safe-file", sized(folder / "safe", 5 * MIB)] if place == "safe" else []
    server = serve("--once", "--profile", "default", *safe, size=MIB)
    client, pid = server.connect(), server.process.pid
    client.pwrite(data := MARK * 20000, 3)
    assert client.pread(len(data), 3) == data
    assert holders(pid, lambda memory: MARK in memory) == {place}
    assert holders(pid, has_aes_key) == {place}
    server.process.send_signal(signal.SIGSTOP)
    os.waitpid(pid, os.WUNTRACED)
    stack = int(Path(f"/proc/{pid}/syscall").read_text().split()[-2], 16)
    with open(f"/proc/{pid}/mem", "r+b", 0) as memory:
        os.pwrite(memory.fileno(), b"the stack is here", stack - PAGE)
    assert holders(pid, lambda memory: b"the stack is here" in memory) == {place}


@pytest.mark.parametrize("profile", ["default", "paper"])
def test_the_safe_file_that_it_asks_for_is_enough(serve, folder, program, profile):
    """At this size the fixed part cannot hide an index that has grown."""
    safe, guard = sized(folder / "safe", PAGE), sized(folder / "guard", 1024 * MIB)
    options = ["--once", "--profile", profile, "--safe-file", safe]
    refusal = program(
        "zebram-swapd", "--guard-file", guard, "--socket", folder / "socket", *options, status=2
    )
    sized(safe, int(re.search(r"make it (\d+)M", refusal.stderr)[1]) * MIB)
    assert serve(*options, size=1024 * MIB).connect().pread(1, 0) == b"\0"


@pytest.mark.parametrize(
    ("size", "options", "status", "message"),
    [
        (0, [], 2, "truncate -s"),
        (PAGE, [], 2, "too small"),
        (MIB, ["--guard-file", "{}/none"], 2, "No such file"),
        (MIB, ["--safe-file", "{}/guard"], 1, "uses it already"),
        (MIB, ["--socket", "{}/guard"], 1, "exists"),
        (MIB, ["--socket", "{}/" + "x" * 108], 2, "107 bytes"),
        (MIB, ["--profile", "bare"], 2, "has no check"),
        (MIB, ["--profile", "x"], 2, "paper"),
        (MIB, ["--scrub-seconds", "10m"], 2, "0 to 86400"),
        (MIB, ["--status-file", "{}/guard"], 1, "exists"),
        (MIB, ["--status-file", "{}/none/status"], 2, "No such file"),
        (MIB, ["extra"], 2, "--help"),
    ],
)
def test_bad_usage_is_explained(serve, program, folder, size, options, status, message):
    server = serve()  # or skip
    server.process.terminate()
    server.process.wait(60)
    usual = ["--guard-file", sized(folder / "guard", size), "--socket", server.socket]
    options = [option.format(folder) for option in options]
    assert message in program("zebram-swapd", *usual, *options, status=status).stderr
    assert os.listdir(folder) == ["guard"]


@pytest.mark.parametrize(("error", "remedy"), [("EPERM", "io_uring_disabled"), ("ENOSYS", "6.1")])
def test_a_missing_io_uring_is_explained(folder, error, remedy):
    strace = ["strace", "-o/dev/null", f"-einject=io_uring_setup:error={error}"]
    files = ["--guard-file", sized(folder / "guard", MIB), "--socket", folder / "socket"]
    done = run(*strace, SWAPD, *files, check=False)
    assert done.returncode == 1 and remedy in done.stderr
