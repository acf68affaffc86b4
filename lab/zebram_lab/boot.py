# SPDX-License-Identifier: GPL-2.0-or-later
"""What every lab machine boots from, outer or nested: options, initramfs and command line."""

import os
import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from . import debug_kernel, project
from .image import Image, root_image
from .kernel import DEBUG, KERNELS, NEWEST, Kernel, stock_kernel
from .modules import module_files
from .tools import MIB, call

_COMMAND_LINE = (
    # Anything that the kernel complains of ends the machine.
    "console=ttyS0 loglevel=5 panic=-1 oops=panic panic_on_warn=1",
    # An emulated CPU on a busy machine keeps no appointments.
    "nowatchdog no_timer_check tsc=reliable rcupdate.rcu_cpu_stall_suppress=1",
    # Work that costs seconds under emulation and bears on no experiment.
    "mitigations=off init_on_alloc=0 cryptomgr.notests audit=0 i8042.noaux i8042.nokbd",
    "pci=noearly,lastbus=0",
    # At random addresses, QEMU 7.2 translates a program and its libraries anew for each run.
    "norandmaps",
)

_MASKED_UNITS = [
    "apt-daily.timer",
    "apt-daily-upgrade.timer",
    "dpkg-db-backup.timer",
    "e2scrub_all.timer",
    "e2scrub_reap.service",
    "fstrim.timer",
    "getty.target",
    "ldconfig.service",
    "libvirt-guests.service",
    "modprobe@.service",
    "kmod-static-nodes.service",
    "systemd-binfmt.service",
    "systemd-firstboot.service",
    "systemd-journal-catalog-update.service",
    "systemd-journal-flush.service",
    "systemd-logind.service",
    "systemd-pstore.service",
    "systemd-random-seed.service",
    "systemd-remount-fs.service",
    "systemd-sysusers.service",
    "systemd-tmpfiles-clean.timer",
    "systemd-tmpfiles-setup-dev.service",
    "systemd-tmpfiles-setup-dev-early.service",
    "systemd-udev-load-credentials.service",
    "systemd-update-done.service",
    "systemd-update-utmp.service",
    "systemd-update-utmp-runlevel.service",
    "systemd-user-sessions.service",
    "dev-mqueue.mount",
    "sys-kernel-tracing.mount",
    "sys-kernel-debug.mount",
]


@dataclass(frozen=True, kw_only=True)
class System:
    """The software and size of a machine."""

    kernel: str = KERNELS[0]
    cpus: int = 1
    memory: int = 512 * MIB
    systemd: bool = False  # otherwise the agent is init
    cmdline: str = ""
    packages: Sequence[str] = ()  # each different set costs an image of its own
    files: Mapping[str, Path | str | bytes] = field(default_factory=dict)  # a file, or content
    modules: Sequence[Path] = ()  # source trees, built like the project's
    masked: Sequence[str] = ()  # systemd units
    product: bool = True  # otherwise the machine gets only the lab's programs, as the agent
    image: Image | None = None  # a root of the caller's making, in place of one with `packages`

    def root(self) -> Image:
        """The newest kernel comes with the newest QEMU and libvirt."""
        return self.image or root_image(self.packages, newest=self.kernel.startswith(NEWEST))


@dataclass(frozen=True)
class Boot:
    kernel: Kernel
    image: Image
    initramfs: bytes
    cmdline: str


def prepare(system: System) -> Boot:
    """Build whatever `system` needs that the cache lacks."""
    image = system.root()
    kernel = stock_kernel(system.kernel)
    init = "/sbin/init" if system.systemd else "/usr/libexec/zebram-lab/agent"
    cmdline = " ".join((*_COMMAND_LINE, f"lab_init={init}", system.cmdline))
    if system.kernel == DEBUG:
        cmdline += f" {debug_kernel.COMMAND_LINE}"
    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch) / "tree"
        _write_overlay(tree / "overlay", system, kernel)
        _write_init(tree, kernel, image)
        return Boot(kernel, image, _pack(tree, image.disk.stat().st_mtime), cmdline)


def _pack(tree: Path, mtime: float) -> bytes:
    """The same files give the same bytes, so that guests can share them on their host."""
    paths = sorted(tree.rglob("*"))
    for path in paths:
        os.utime(path, (mtime, mtime), follow_symlinks=False)
    names = "\0".join(str(path.relative_to(tree)) for path in paths)
    options = ("-o0", "-H", "newc", "-R", "0:0", "--reproducible")
    call("cpio", *options, "-O", "../cpio", cwd=tree, stdin=names)
    return (tree.parent / "cpio").read_bytes()


def _write_init(tree: Path, kernel: Kernel, image: Image) -> None:
    shutil.copy(image.busybox, tree)
    shutil.copy(project.DATA / "init.sh", tree / "init")
    (tree / "init").chmod(0o755)
    (tree / "modules").mkdir()
    needed = kernel.load_order("virtio_pci", "virtio_blk", "virtio_console", "ext4")
    for number, module in enumerate(needed):
        shutil.copy(module, tree / f"modules/{number:02}-{module.name}")


def _write_overlay(overlay: Path, system: System, kernel: Kernel) -> None:
    trees = project.module_trees() if system.product else []
    files = {
        **(project.installed_files() if system.product else project.lab_programs()),
        **module_files(kernel, [*trees, *system.modules]),
        "/etc/systemd/system/zebram-lab-agent.service": project.DATA / "zebram-lab-agent.service",
        **system.files,
    }
    for name, content in files.items():
        target = overlay / re.sub("^/(lib|s?bin)/", r"/usr/\1/", name).lstrip("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            shutil.copy(content, target, follow_symlinks=name in system.files)
        else:
            target.write_bytes(content.encode() if isinstance(content, str) else content)
    (overlay / f"usr/lib/modules/{kernel.release}/kernel").mkdir()
    if system.systemd:
        units = overlay / "etc/systemd/system"
        _link(
            units / "multi-user.target.wants/zebram-lab-agent.service",
            "../zebram-lab-agent.service",
        )
        for unit in {*_MASKED_UNITS, *system.masked}:
            _link(units / unit, "/dev/null")
    # Whatever the user's umask, these folders replace the modes of the root's own.
    call("chmod", "-R", "a+rX,go-w", overlay)


def _link(path: Path, target: str) -> None:
    path.parent.mkdir(exist_ok=True)
    path.symlink_to(target)
