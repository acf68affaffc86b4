# SPDX-License-Identifier: GPL-2.0-or-later
"""The root file system that hosts and guests share: Debian, with nothing of this project."""

import os
import subprocess
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from . import apt
from .cache import cached
from .tools import LabError, call, find_program, progress, tail

PACKAGES = [
    "apparmor",
    "busybox-static",
    "dmidecode",
    "fio",
    "jq",
    "kmod",
    "libglib2.0-0",
    "libjson-c5",
    "liblz4-1",
    "libssl3",
    "liburing2",
    "libvirt-clients",
    "libvirt-daemon-system",
    "libxml2",
    "libzstd1",
    "mount",
    "numactl",
    "pciutils",
    "procps",
    "qemu-system-x86",
    "qemu-utils",
    "socat",
    "strace",
    "systemd-sysv",
    "udev",
    "util-linux",
]

# These packages are named after their versions.
_VERSIONED = {
    "bookworm": ["libaio1", "libicu72", "libipsec-mb1"],
    "trixie": ["libicu76", "libipsec-mb2"],
}

# libvirt probes every emulator and starts every driver that it finds, at seconds apiece.
LEFT_OUT = (
    "/usr/share/doc/*",
    "/usr/share/locale/*",
    "/usr/share/man/*",
    "/usr/bin/qemu-system-i386",
    "/usr/lib/*/libvirt/connection-driver/libvirt_driver_interface.so",
    "/usr/lib/*/libvirt/connection-driver/libvirt_driver_nodedev.so",
    "/usr/lib/*/libvirt/connection-driver/libvirt_driver_nwfilter.so",
)

# One shell, so that under fakeroot mke2fs sees the owners that tar set. Debian 13 has a hundred
# AppArmor profiles that confine nothing, and that each boot would wait for.
_TAR_TO_DISK = """
    mkdir tree
    tar -xpf root.tar -C tree --numeric-owner --exclude './dev/*'
    cp tree/bin/busybox .
    rm -f tree/etc/apt/apt.conf.d/99mmdebstrap tree/etc/resolv.conf
    grep -ls 'flags=(unconfined)' tree/etc/apparmor.d/* | xargs rm -f
    echo lab >tree/etc/hostname
    echo '127.0.0.1 localhost lab' >tree/etc/hosts
    echo 5a656252414d4c616200000000000001 >tree/etc/machine-id
    "$0" -q -t ext4 -O ^has_journal,^metadata_csum -E lazy_itable_init=0 -d tree root.img 4G
    rm -rf tree root.tar
"""


@dataclass(frozen=True)
class Image:
    disk: Path
    busybox: Path


def root_image(extra_packages: Iterable[str] = (), newest: bool = False) -> Image:
    """This machine's release, or with `newest` the stable one and all of its backports."""
    suite = apt.STABLE if newest else apt.suite()
    packages = sorted({*PACKAGES, *_VERSIONED.get(suite, ()), *extra_packages})

    def build(folder: Path) -> None:
        _bootstrap(packages, newest, folder)
        if suite != apt.suite():
            _add_own_libraries(folder)
        progress("  making the disk")
        shell = ["sh"] if os.geteuid() == 0 else ["fakeroot", "sh"]
        call(*shell, "-ec", _TAR_TO_DISK, find_program("mke2fs"), cwd=folder)

    name = apt.BACKPORTS if newest else suite
    recipe = (apt.suite(), name, packages, LEFT_OUT, _TAR_TO_DISK)
    folder = cached("root", recipe, build, f"building a Debian {name} image")
    return Image(folder / "root.img", folder / "busybox")


def _add_own_libraries(folder: Path) -> None:
    """The programs that a machine runs are built on this one, against its release's libraries."""
    with tempfile.TemporaryDirectory(dir=folder) as unpacked:
        apt.unpack(_VERSIONED.get(apt.suite(), []), Path(unpacked))
        call("tar", "-rf", folder / "root.tar", "--owner=0", "--group=0", "-C", unpacked, "usr/lib")


def _bootstrap(packages: list[str], newest: bool, folder: Path) -> None:
    sources = apt.mirror_sources(apt.STABLE, apt.BACKPORTS) if newest else apt.debian_sources()
    preference = [f'--aptopt=APT::Default-Release "{apt.BACKPORTS}";'] if newest else []
    command = [
        find_program("mmdebstrap"),
        "--variant=apt",
        "--format=tar",
        f"--include={','.join(packages)}",
        # Not as a file: without root, mmdebstrap may be unable to read the user's folders.
        *(f"--aptopt={line}" for line in apt.network_settings().splitlines()),
        *(f"--dpkgopt=path-exclude={pattern}" for pattern in LEFT_OUT),
        *preference,
        apt.STABLE if newest else apt.suite(),
        str(folder / "root.tar"),
        *sources,
    ]
    output = ""
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, errors="replace"
    ) as child:
        for line in child.stderr or ():
            output += line
            if line.startswith("I: ") and line.endswith("...\n"):
                progress(f"  {line[3:-4]}")
    if child.returncode:
        remedy = (
            ""
            if os.geteuid() == 0
            else "\nWithout root it needs uidmap, and a range in /etc/subuid."
        )
        raise LabError(f"mmdebstrap could not build the image:\n{tail(output, 30)}{remedy}")
