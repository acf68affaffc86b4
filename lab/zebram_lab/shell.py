# SPDX-License-Identifier: GPL-2.0-or-later
"""What outer machines and nested guests have in common: commands, files and a console."""

import json
import os
import re
import shlex
import time
from abc import ABC, abstractmethod
from pathlib import Path, PurePosixPath
from typing import Any, Self

from .agent import Agent, Job, Result, Silence, Sink
from .cache import cache_root
from .tools import LabError, tail

# Linux 6.1 says this of every boot with numa=fake, where a CPU is on several nodes.
_HARMLESS = "WARNING: workqueue cpumask: online intersect > possible intersect"
_COMPLAINT = re.compile(
    rf"^\[ *[\d.]+\] (?!{_HARMLESS})"
    r"(WARNING:|BUG:|kernel BUG|Oops|Kernel panic|general protection fault"
    r"|INFO: task .* blocked|UBSAN:)",
    re.MULTILINE,
)


class KernelComplaint(LabError):
    """A machine's kernel printed a warning, an oops or a panic."""


class Shell(ABC):
    """A machine that runs commands as root. As a context manager it boots, checks and stops."""

    def __init__(self, name: str) -> None:
        self.name = name
        logs = Path(os.environ.get("ZEBRAM_LAB_LOGS") or cache_root() / "logs")
        logs.mkdir(parents=True, exist_ok=True)
        stamp = f"{time.strftime('%Y%m%d-%H%M%S')}-{time.monotonic_ns() % 10**6:06}"
        self.log = logs / (stamp + re.sub(r"[^\w.]+", "-", f"-{name}.log"))
        self._agent: Agent | None = None

    @abstractmethod
    def start(self) -> None:
        """Boot, and wait until commands can be run."""

    @abstractmethod
    def stop(self) -> None:
        """Pull the plug. Harmless if the machine is not running."""

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        try:
            if not error:
                self.check()
        finally:
            self.stop()

    @property
    def running(self) -> bool:
        return bool(self._agent and self._agent.connected)

    def spawn(self, command: str, sink: Sink | None = None) -> Job:
        """Start a shell command. Its output goes to `sink` if given, from another thread."""
        if not self._agent:
            raise LabError(f"{self.name}: not running; start it first")
        return self._agent.start(command, sink)

    def run(
        self, command: str, timeout: float = 120, check: bool = True, stdin: bytes | str = b""
    ) -> Result:
        """Run a shell command; with `check`, a status other than 0 raises CommandFailed."""
        job = self.spawn(command)
        job.write(stdin)
        return job.wait(timeout, check)

    def json(self, command: str, timeout: float = 120, check: bool = True) -> Any:
        return json.loads(self.run(command, timeout, check).stdout)

    def put(self, source: Path | str | bytes, path: str) -> None:
        """Write a file: a copy of a Path, with its mode, or else the content given."""
        folder = shlex.quote(str(PurePosixPath(path).parent))
        command = f"mkdir -p {folder} && cat >{shlex.quote(path)}"
        if isinstance(source, Path):
            command += f" && chmod {source.stat().st_mode & 0o777:o} {shlex.quote(path)}"
            source = source.read_bytes()
        self.run(command, stdin=source)

    def get(self, path: str) -> bytes:
        job = self.spawn(f"cat {shlex.quote(path)}")
        job.wait()
        return bytes(job.output)

    def console(self) -> str:
        return self.log.read_text(errors="replace") if self.log.exists() else ""

    def check(self) -> None:
        """Raise if the kernel has complained, or if a machine that was not stopped is silent."""
        if self._agent:
            self.run(":")
        if complaint := self._complaint(self.console()):
            raise complaint

    def _complaint(self, console: str) -> KernelComplaint | None:
        if not (found := _COMPLAINT.search(console)):
            return None
        excerpt = "\n".join(console[found.start() :].splitlines()[:60])
        return KernelComplaint(f"{self.name}: the kernel complained; see {self.log}\n{excerpt}")

    def _explain(self, what: str) -> LabError:
        console = self.console()
        ending = f"The end of {self.log}:\n{tail(console, 30)}"
        return self._complaint(console) or Silence(f"{self.name}: {what}\n{ending}")
