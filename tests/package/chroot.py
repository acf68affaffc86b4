# SPDX-License-Identifier: GPL-2.0-or-later
"""A throw-away Debian, for the work that needs no kernel of its own and is slow to emulate."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from zebram_lab import apt
from zebram_lab.cache import cached
from zebram_lab.image import Image
from zebram_lab.tools import call, tail

USER = "tester"

# Whatever runs inside sees no process or socket of this machine, and cannot load a module.
_APART = [
    *("unshare", "--mount", "--pid", "--ipc", "--uts", "--fork", "--kill-child"),
    *("setpriv", "--bounding-set=-sys_module"),
]

# Not chroot(2), under which a user may not make the namespaces that mmdebstrap needs.
# The lab's lock is the machine's own, so that a lab inside takes its turn.
_ENTER = """
    mount --bind "$1" "$1"
    cd "$1"
    mount -t proc proc proc
    mount -t sysfs -o ro sys sys
    touch "$2" tmp/zebram-lab.lock
    mount --bind "$2" tmp/zebram-lab.lock
    pivot_root . mnt
    /mnt/bin/umount -l /mnt
    exec env -i PATH=/usr/sbin:/usr/bin HOME=/root LC_ALL=C.UTF-8 DEBIAN_FRONTEND=noninteractive \
        sh -ec "$3"
"""

# What lets a root, here or in the lab, follow the guide unattended.
UNATTENDED = {
    "/etc/apt/apt.conf.d/unattended": 'APT::Get::Assume-Yes "true";\nDpkg::Use-Pty "false";\n',
    "/etc/sudoers.d/tester": f"Defaults !fqdn\n{USER} ALL=(ALL) NOPASSWD: ALL\n",
}


def _least_debian():
    command = [
        *("mmdebstrap", "--variant=apt", "--mode=root", "--skip=cleanup/apt/lists"),
        "--include=passwd",  # for useradd; Debian 13 can do without it
        *(f"--aptopt={line}" for line in apt.network_settings().splitlines()),
        '--aptopt=APT::Install-Recommends "false";',
        "--dpkgopt=force-unsafe-io",
        *(apt.suite(), "root.tar", *apt.debian_sources()),
    ]
    return cached("chroot", command, lambda folder: call(*_APART, *command, cwd=folder))


class Chroot:
    def __init__(self, folder, packages=()):
        """The least of Debian that has apt, and `packages`. Nothing gets its recommends."""
        self.folder = folder
        folder.mkdir()
        call("tar", "-xpf", _least_debian() / "root.tar", "--numeric-owner", cwd=folder)
        self.write({**UNATTENDED, "/usr/sbin/policy-rc.d": "#!/bin/sh\nexit 101\n"})
        for name in "hosts", "resolv.conf":
            shutil.copy(f"/etc/{name}", self / "etc")
        self.run(f"chmod +x /usr/sbin/policy-rc.d; useradd -m {USER}")
        self.run(f"apt-get update; apt-get install {' '.join(packages)}")

    def __truediv__(self, path):
        return self.folder / path.lstrip("/")

    def write(self, files):
        for path, text in files.items():
            (self / path).parent.mkdir(parents=True, exist_ok=True)
            (self / path).write_text(text)

    def run(self, script, timeout=1800):
        """What a script prints. It runs as root, and must succeed."""
        lock = Path(tempfile.gettempdir()) / "zebram-lab.lock"
        done = subprocess.run(
            [*_APART, "sh", "-ec", _ENTER, "-", self.folder, lock, script],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=timeout,
        )
        assert done.returncode == 0, f"{tail(done.stdout, 60)}\n{tail(done.stderr, 60)}"
        return done.stdout

    def install(self, *archives):
        for archive in archives:
            shutil.copy(archive, self / "tmp")
        names = " ".join(f"/tmp/{archive.name}" for archive in archives)
        return self.run(f"apt-get install --reinstall {names}; rm {names}")

    def add_kernel(self, kernel):
        """One of the lab's kernels, with the modules that its machines have."""
        self.run(f"apt-get install linux-headers-{kernel.release}")
        modules = self / f"usr/lib/modules/{kernel.release}"
        shutil.rmtree(modules / "kernel", ignore_errors=True)
        shutil.copytree(kernel.modules, modules, dirs_exist_ok=True)
        shutil.copy(kernel.image, self / f"boot/vmlinuz-{kernel.release}")

    def image(self, disk):
        """This root as it is now, for a lab machine to boot. It needs busybox-static."""
        features = ("-O", "^has_journal,^metadata_csum", "-E", "lazy_itable_init=0")
        call("mke2fs", "-q", "-t", "ext4", *features, "-d", self.folder, disk, "4G")
        return Image(disk, Path(shutil.copy(self / "usr/bin/busybox", disk.parent)))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        shutil.rmtree(self.folder)
