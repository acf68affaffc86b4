# SPDX-License-Identifier: GPL-2.0-or-later
"""The full host: systemd, libvirt, AppArmor and KVM on an emulated machine."""

import re
import shlex
from dataclasses import dataclass, replace
from pathlib import Path

from . import project
from .boot import Boot, prepare
from .cache import already_cached, cached
from .kernel import stock_kernel
from .machine import BOOT_TIMEOUT, Machine, Options, disk
from .tools import GIB

DEFAULT_MAP = "haswell-2ch-1dimm-2rank,board=flat"
GUEST_KERNEL_FOLDER = "/var/lib/libvirt/boot/kernel"

# Compiled AppArmor profiles and what libvirt learnt of QEMU. Both check their own freshness.
_CACHES = "/var/cache/apparmor /var/cache/libvirt/qemu/capabilities"

_MASKED_UNITS = ("logrotate.timer", "systemd-udev-trigger.service")
_SETTINGS: dict[str, Path | str | bytes] = {
    "/etc/modules-load.d/kvm.conf": "kvm_amd\n",
    "/etc/tmpfiles.d/kvm.conf": "z /dev/kvm 0660 root kvm\n",
    "/etc/systemd/system/systemd-tmpfiles-setup.service.d/kvm.conf": (
        "[Unit]\nAfter=systemd-modules-load.service\n"
    ),
    # The same rules in a larger table, compiled sooner.
    "/etc/apparmor/parser.conf": "write-cache\nOptimize=compress-fast\nOptimize=no-expr-simplify\n",
}


@dataclass(frozen=True, kw_only=True)
class HostOptions(Options):
    memory: int = 2 * GIB
    systemd: bool = True


class Host(Machine):
    def __init__(self, options: Options | None = None, name: str = "host") -> None:
        super().__init__(options or HostOptions(), name)
        self.shared: set[str] = set()

    def start(self) -> None:
        self.shared.clear()
        super().start()
        # libvirt's AppArmor helper refuses a kernel under /usr/lib.
        entry = f"/usr/lib/modules/$(uname -r)/kernel {GUEST_KERNEL_FOLDER} none bind,X-mount.mkdir"
        self.run(f"echo {entry} >>/etc/fstab && mount {GUEST_KERNEL_FOLDER}")
        self.virsh("domcapabilities --virttype kvm", BOOT_TIMEOUT)
        # An image of the caller's making is not likely to be booted again.
        if not self.options.image:
            cached("host-caches", self._cache_recipe(), self._save_caches)

    def reboot(self, kernel: str | None = None) -> None:
        if kernel:
            self.run(f'sed -i "s/$(uname -r)/{stock_kernel(kernel).release}/" /etc/fstab')
        super().reboot(kernel)

    def virsh(self, arguments: str, timeout: float = 120) -> str:
        """What virsh prints. For its failures, use run("virsh ...", check=False)."""
        return self.run(f"virsh -q {arguments}", timeout).stdout

    def set_up_zebram(self, pool: str = "1G", dram_map: str = DEFAULT_MAP) -> None:
        """Do what an operator does once: name the map, load the module, reserve the pool."""
        options = shlex.join(["--map", dram_map, "--size", pool, "--save"])
        self.run(f"modprobe zebram && zebram pool reserve {options}")

    def _prepare(self) -> Boot:
        masked = (*_MASKED_UNITS, *self.options.masked)
        files = {**_SETTINGS, **self.options.files}
        if saved := already_cached("host-caches", self._cache_recipe()):
            for path in saved.glob("var/**/*"):
                if path.is_file():
                    files[f"/{path.relative_to(saved)}"] = path
        return prepare(replace(self.options, masked=masked, files=files))

    def _disks(self) -> list[str]:
        """The root image a second time, untouched, for guests to base their disks on."""
        return [*super()._disks(), *disk("lab-base", self.boot.image.disk, "readonly=on")]

    def _cache_recipe(self) -> object:
        files = project.installed_files()
        rules = [files[name].read_bytes() for name in sorted(files) if "/apparmor.d/" in name]
        image = self.options.root()
        kernel = stock_kernel(self.options.kernel)
        cpu = re.sub("=/[^,]*", "", self.options.cpu)  # a file's path differs from run to run
        flag = self.options.hypervisor_flag
        return image.disk, image.disk.stat().st_mtime, kernel.release, cpu, flag, rules

    def _save_caches(self, folder: Path) -> None:
        for name in self.run(f"find {_CACHES} -type f").stdout.splitlines():
            copy = folder / name.lstrip("/")
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(self.get(name))
