# SPDX-License-Identifier: GPL-2.0-or-later
"""A throw-away Debian, for the work that needs no kernel of its own and is slow to emulate."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from zebram_lab import apt
from zebram_lab.cache import cached
from zebram_lab.image import LEFT_OUT, Image
from zebram_lab.tools import call, tail

USER = "tester"

# Whatever runs inside sees no process or socket of this machine, and cannot load a module.
_APART = [
    *("unshare", "--mount", "--pid", "--ipc", "--uts", "--fork", "--kill-child"),
    *("setpriv", "--bounding-set=-sys_module"),
]

# Not chroot(2), under which a user may not make the namespaces that mmdebstrap needs.
# INITRD spares us the initramfs of a kernel package, which no lab machine would boot.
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
    exec env -i PATH=/usr/sbin:/usr/bin HOME=/root LC_ALL=C.UTF-8 INITRD=No \
        DEBIAN_FRONTEND=noninteractive sh -ec "$3"
"""

_SETTINGS = {
    # These let a root, here or in the lab, follow the guide unattended.
    "/etc/apt/apt.conf.d/unattended": 'APT::Get::Assume-Yes "true";\nDpkg::Use-Pty "false";\n',
    "/etc/sudoers.d/tester": f"Defaults !fqdn\n{USER} ALL=(ALL) NOPASSWD: ALL\n",
    # The lab brings the few drivers that it needs. The rest would only keep depmod busy.
    "/etc/dpkg/dpkg.cfg.d/light": "path-exclude=*/lib/modules/*/kernel/*\n",
    "/usr/sbin/policy-rc.d": "#!/bin/sh\nexit 101\n",
    "/etc/hostname": "lab\n",
}

# A lab machine starts its services, has no network, and is slow to read apt's lists.
_NOT_IN_IMAGES = ("usr/sbin/policy-rc.d", "var/lib/apt/lists", "var/cache/apt", "etc/resolv.conf")


def _bootstrap(folder):
    command = [
        *("mmdebstrap", "--variant=apt", "--mode=root", "--skip=cleanup/apt/lists"),
        "--include=passwd",  # for useradd; Debian 13 can do without it
        *(f"--aptopt={line}" for line in apt.network_settings().splitlines()),
        '--aptopt=APT::Install-Recommends "false";',
        "--dpkgopt=force-unsafe-io",
        *(apt.suite(), folder, *apt.debian_sources()),
    ]
    call(*_APART, *command)
    root = Chroot(folder)
    root.write(_SETTINGS)
    root.run(f"chmod +x /usr/sbin/policy-rc.d; useradd -m {USER}")


def _prepared(layers):
    """A root that is kept between runs. It has nothing of ZebRAM."""

    def build(folder):
        if not layers:
            _bootstrap(folder / "root")
            return
        root = Chroot.new(folder / "root", *layers[:-1])
        excluded = " ".join(f"-o 'Dpkg::Options::=--path-exclude={path}'" for path in LEFT_OUT)
        root.run(f"apt-get install {excluded} {' '.join(layers[-1])}; apt-get clean")

    recipe = (apt.debian_sources(), apt.network_settings(), _SETTINGS, layers)
    return cached("chroot", recipe, build) / "root"


class Chroot:
    def __init__(self, folder):
        self.folder = folder

    @classmethod
    def new(cls, folder, *layers):
        """The least of Debian that has apt, and each layer's packages without their recommends."""
        call("cp", "-a", "--reflink=auto", _prepared(layers), folder)
        root = cls(folder)
        for name in "hosts", "resolv.conf":
            shutil.copy(f"/etc/{name}", root / "etc")
        root.run("apt-get update")
        return root

    def __truediv__(self, path):
        return self.folder / path.lstrip("/")

    def write(self, files):
        for path, content in files.items():
            (self / path).parent.mkdir(parents=True, exist_ok=True)
            (self / path).write_bytes(content.encode() if isinstance(content, str) else content)

    def attempt(self, script, timeout=1800):
        """Run a script as root."""
        lock = Path(tempfile.gettempdir()) / "zebram-lab.lock"
        return subprocess.run(
            [*_APART, "sh", "-ec", _ENTER, "-", self.folder, lock, script],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=timeout,
        )

    def run(self, script, timeout=1800):
        """What a script prints. It must succeed."""
        done = self.attempt(script, timeout)
        assert done.returncode == 0, f"{tail(done.stdout, 60)}\n{tail(done.stderr, 60)}"
        return done.stdout

    def install(self, *archives):
        for archive in archives:
            shutil.copy(archive, self / "tmp")
        names = " ".join(f"/tmp/{archive.name}" for archive in archives)
        return self.run(f"apt-get install --reinstall {names}; rm {names}")

    def add_kernel(self, kernel):
        """One of the lab's kernels, with the modules that its machines have."""
        modules = self / f"usr/lib/modules/{kernel.release}"
        shutil.copytree(kernel.modules, modules, dirs_exist_ok=True)
        shutil.copy(kernel.image, self / f"boot/vmlinuz-{kernel.release}")

    def image(self):
        """This root as it is now, for a lab machine to boot. It needs busybox-static."""
        folder = Path(tempfile.mkdtemp(prefix="image-", dir=self.folder.parent))
        tree, disk = folder / "tree", folder / "root.img"
        call("cp", "-al", self.folder, tree)
        call("rm", "-r", *_NOT_IN_IMAGES, "etc/hosts", cwd=tree)
        (tree / "etc/hosts").write_text("127.0.0.1 localhost lab\n")
        features = ("-O", "^has_journal,^metadata_csum", "-E", "lazy_itable_init=0")
        call("mke2fs", "-q", "-t", "ext4", *features, "-d", tree, disk, "4G")
        shutil.rmtree(tree)
        return Image(disk, Path(shutil.copy(self / "usr/bin/busybox", folder)))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for folder in self.folder, *self.folder.parent.glob("image-*"):
            shutil.rmtree(folder)
