# SPDX-License-Identifier: GPL-2.0-or-later
"""Open a root prompt on the emulated host or on its hardened guest."""

import os
import select
import shutil
import sys
import termios
import tty
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from ..guest import Guest
from ..host import Host, HostOptions
from ..kernel import ALL_KERNELS, KERNELS
from ..shell import Shell
from ..tools import progress


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--kernel", choices=ALL_KERNELS, default=KERNELS[0])
    parser.add_argument("--guest", action="store_true", help="a prompt on the guest")
    parser.add_argument(
        "--minutes", type=int, default=60, help="time limit (default: %(default)s)", metavar="N"
    )


def run(arguments: Namespace) -> bool:
    options = HostOptions(kernel=arguments.kernel, time_limit=60 * arguments.minutes)
    progress("booting the host")
    with ExitStack() as machines:
        host = machines.enter_context(Host(options))
        host.set_up_zebram()
        guest = Guest(host)
        if arguments.guest:
            progress("starting the guest")
            guest.harden()
            return _converse(machines.enter_context(guest))
        host.put(guest.xml, "/root/guest.xml")
        progress("the pool is reserved, and /root/guest.xml is an ordinary domain")
        return _converse(host)


def _converse(machine: Shell) -> bool:
    """Join our standard input and output to a shell, until that exits."""
    command = "cd; exec bash 2>&1"
    if sys.stdin.isatty():
        columns, rows = shutil.get_terminal_size()
        command = f"cd; TERM=xterm script -qec 'stty cols {columns} rows {rows}; bash' /dev/null"
    job = machine.spawn(command, _show)
    with _raw_terminal():
        while job.status is None and machine.running:
            if select.select([sys.stdin], [], [], 0.1)[0]:
                if not (typed := os.read(sys.stdin.fileno(), 4096)):
                    break
                job.write(typed)
    # The machine's own time limit bounds this wait.
    return job.wait(timeout=10**6, check=False).status == 0


def _show(output: bytes) -> None:
    sys.stdout.buffer.write(output)
    sys.stdout.buffer.flush()


@contextmanager
def _raw_terminal() -> Iterator[None]:
    if not sys.stdin.isatty():
        yield
        return
    saved = termios.tcgetattr(sys.stdin)
    tty.setraw(sys.stdin)
    try:
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSADRAIN, saved)
