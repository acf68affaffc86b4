# SPDX-License-Identifier: GPL-2.0-or-later
"""Our end of the conversation with a machine's agent; programs/agent.c defines the frames."""

import signal
import struct
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum

from .tools import KIB, LabError, tail

_HEADER = struct.Struct("<III")
_MAX_PAYLOAD = 128 * KIB
# Under QEMU 7.2, the timers of a machine that runs a guest can stand still until its next
# interrupt. So a command that is slow to answer gets signal 0, which does nothing else.
_NUDGE_SECONDS = 10

Sink = Callable[[bytes], object]


class _Kind(IntEnum):
    STDOUT = 1
    STDERR = 2
    EXIT = 3
    START = 4
    STDIN = 5
    SIGNAL = 6


class CommandFailed(LabError):
    """A command exited with a status other than 0."""


class Silence(LabError):
    """A machine did not answer in time, or is gone."""


@dataclass(frozen=True)
class Result:
    status: int  # 128 + N for signal N
    stdout: str
    stderr: str


class Agent:
    """Sends with `send`; whoever reads the connection calls feed() and disconnect().

    `explain` turns a silence into the exception to raise.
    """

    def __init__(self, send: Sink, explain: Callable[[str], LabError]) -> None:
        self.connected = True
        self.changed = threading.Condition()
        self.explain = explain
        self._send = send
        self._sending = threading.Lock()
        self._received = bytearray()
        self._jobs: list[Job] = []

    def start(self, command: str, sink: Sink | None = None) -> "Job":
        if len(command.encode()) > _MAX_PAYLOAD:
            raise LabError(f"{command[:40]}...: longer than 128 KiB; put() it as a script")
        with self.changed:
            job = Job(self, len(self._jobs), command, sink)
            self._jobs.append(job)
        self.send(job.number, _Kind.START, command.encode())
        return job

    def send(self, job: int, kind: _Kind, payload: bytes) -> None:
        try:
            with self._sending:
                self._send(_HEADER.pack(job, kind, len(payload)) + payload)
        except OSError:
            self.disconnect()

    def feed(self, data: bytes) -> None:
        self._received += data
        while len(self._received) >= _HEADER.size:
            number, kind, length = _HEADER.unpack_from(self._received)
            end = _HEADER.size + length
            if len(self._received) < end:
                return
            payload = bytes(self._received[_HEADER.size : end])
            del self._received[:end]
            with self.changed:
                self._jobs[number].deliver(_Kind(kind), payload)
                self.changed.notify_all()

    def disconnect(self) -> None:
        with self.changed:
            self.connected = False
            for job in self._jobs:
                job.ended()
            self.changed.notify_all()


class Job:
    """A shell command that runs in the background, in a process group of its own."""

    def __init__(self, agent: Agent, number: int, command: str, sink: Sink | None) -> None:
        self.number = number
        self.command = command
        self.status: int | None = None
        self.output = bytearray()
        self._on_end: Callable[[], None] = lambda: None
        self._agent = agent
        self._sink = sink or self.output.extend
        self._errors = bytearray()
        self._line_start = 0

    def deliver(self, kind: _Kind, payload: bytes) -> None:
        if kind == _Kind.STDOUT:
            self._sink(payload)
        elif kind == _Kind.STDERR:
            self._errors += payload
        else:
            self.status = payload[0]
            self.ended()

    def on_end(self, callback: Callable[[], None]) -> None:
        """Have `callback` called, perhaps twice, once the command or its machine is gone."""
        with self._agent.changed:
            self._on_end = callback
            if self.status is not None or not self._agent.connected:
                callback()

    def ended(self) -> None:
        self._on_end()

    def write(self, data: bytes | str) -> None:
        data = data.encode() if isinstance(data, str) else data
        for start in range(0, len(data), _MAX_PAYLOAD):
            self._agent.send(self.number, _Kind.STDIN, data[start : start + _MAX_PAYLOAD])

    def kill(self, number: int = signal.SIGKILL) -> None:
        self._agent.send(self.number, _Kind.SIGNAL, bytes([number]))

    def read_line(self, timeout: float = 120) -> str:
        """The next line of standard output, without its end."""
        start = self._line_start
        self._await(lambda: self.output.find(b"\n", start) >= 0, timeout)
        end = self.output.find(b"\n", start)
        if end < 0:
            raise CommandFailed(self._report(f"exited with {self.status} before printing a line"))
        self._line_start = end + 1
        return self.output[start:end].decode(errors="replace")

    def wait(self, timeout: float = 120, check: bool = True) -> Result:
        """End the command's input and wait for it to exit."""
        self._agent.send(self.number, _Kind.STDIN, b"")
        self._await(lambda: False, timeout)
        assert self.status is not None
        if check and self.status:
            raise CommandFailed(self._report(f"exited with {self.status}"))
        return Result(self.status, *self._texts())

    def _await(self, ready: Callable[[], bool], timeout: float) -> None:
        """Wait until `ready` or the command's exit."""
        agent = self._agent
        deadline = time.monotonic() + timeout
        while True:
            left = deadline - time.monotonic()
            with agent.changed:
                agent.changed.wait_for(
                    lambda: ready() or self.status is not None or not agent.connected,
                    min(left, _NUDGE_SECONDS),
                )
                if ready() or self.status is not None:
                    return
            if left <= _NUDGE_SECONDS or not agent.connected:
                break
            self.kill(0)
        if not agent.connected:
            raise agent.explain(self._report("got no answer: the machine is gone"))
        self.kill()
        raise agent.explain(self._report(f"got no answer within {timeout:g} s"))

    def _texts(self) -> tuple[str, str]:
        return self.output.decode(errors="replace"), self._errors.decode(errors="replace")

    def _report(self, what: str) -> str:
        return "\n".join([f"'{self.command}' {what}", *(tail(t, 30) for t in self._texts() if t)])
