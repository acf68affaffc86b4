# SPDX-License-Identifier: GPL-2.0-or-later
"""A kernel with KASAN, lockdep, DEBUG_VM and kmemleak. Debian has none, so it is compiled here.

It has only what the lab's hosts need.
"""

import os
import re
import shutil
from pathlib import Path

from . import apt
from .cache import cached
from .project import DATA
from .shell import KernelComplaint, Shell
from .tools import KIB, LabError, call

SERIES = "6.12"
CONFIG = DATA / "debug.config"
COMMAND_LINE = "loglevel=7"  # for the reports of stack depth
_STOCK_STACK = 16 * KIB
_INSTALL_HEADERS = "scripts/package/install-extmod-build"


def compile_kernel(folder: Path) -> str:
    """Fill `folder` as Debian's packages would, and return the kernel's release."""
    top = cached("linux-source", (apt.suite(), SERIES), _unpack, "fetching Linux's source")
    # The objects outlive this call, so that a build which was interrupted goes on where it was.
    objects = top / "objects"
    make = ("make", "-s", "-C", str(top / f"linux-source-{SERIES}"), f"O={objects}")
    call(*make, f"KCONFIG_ALLCONFIG={CONFIG}", "allnoconfig")
    _check_settings(objects / ".config")
    jobs = os.environ.get("JOBS") or os.cpu_count()
    call(*make, f"-j{jobs}", "bzImage", "modules")
    call(*make, f"INSTALL_MOD_PATH={folder}", "modules_install")

    release = call(*make, "kernelrelease").strip()
    headers = folder / f"usr/src/linux-headers-{release}"
    call(*make, "run-command", f"KBUILD_RUN_COMMAND=$(srctree)/{_INSTALL_HEADERS} {headers}")
    shutil.copy(objects / ".config", headers)
    shutil.copy(objects / "arch/x86/boot/bzImage", folder / "vmlinuz")
    call("strip", "-o", folder / f"lib/modules/{release}/kernel/vmlinux", objects / "vmlinux")
    return release


def check_for_leaks(machine: Shell) -> None:
    """Raise if kmemleak finds memory that nothing points to."""
    # It reports only objects that are 5 seconds old, and unchanged between two scans.
    control = "/sys/kernel/debug/kmemleak"
    machine.run(f"test -e {control} || mount -t debugfs debug /sys/kernel/debug")
    report = machine.run(f"echo scan >{control}; sleep 5; echo scan >{control} && cat {control}")
    if report.stdout:
        raise KernelComplaint(f"{machine.name}: the kernel leaks memory\n{report.stdout}")


def check_stacks(machine: Shell) -> None:
    """Raise if a thread that has ended used more stack than a stock kernel gives it.

    KASAN doubles the stack because its frames are larger, so passing leaves a margin.
    """
    for name, left in re.findall(r"\] (.*) used greatest stack depth: (\d+)", machine.console()):
        if int(left) < _STOCK_STACK:
            raise KernelComplaint(f"{machine.name}: {name} had only {left} bytes of stack left")


def _unpack(folder: Path) -> None:
    apt.Archive().unpack([f"linux-source-{SERIES}"], folder)
    call("tar", "-xf", folder / f"usr/src/linux-source-{SERIES}.tar.xz", "-C", folder)
    shutil.rmtree(folder / "usr")


def _check_settings(config: Path) -> None:
    """Kconfig silently drops a setting whose dependencies are not met, which may be a check."""
    wanted = {line for line in CONFIG.read_text().splitlines() if line.startswith("CONFIG_")}
    if lost := sorted(wanted - set(config.read_text().splitlines())):
        raise LabError(f"{CONFIG}: Kconfig drops {', '.join(lost)}; add what they depend on")
