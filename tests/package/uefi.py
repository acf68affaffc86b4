# SPDX-License-Identifier: GPL-2.0-or-later
"""A lab machine that boots as a Debian host with Secure Boot does: OVMF, shim, GRUB and Linux."""

import shutil
import socket
import time

from zebram_lab import Machine, apt
from zebram_lab.cache import cached
from zebram_lab.machine import BOOT_TIMEOUT

_LOADERS = {
    "BOOTX64.EFI": "usr/lib/shim/shimx64.efi.signed",
    "mmx64.efi": "usr/lib/shim/mmx64.efi.signed",
    "grubx64.efi": "usr/lib/grub/x86_64-efi-signed/grubx64.efi.signed",
}


def _debian_files(kernel):
    """Of the kernel's package we want efivarfs, which the lab's machines lack."""
    names = ["ovmf", "shim-signed", "shim-helpers-amd64-signed", "grub-efi-amd64-signed"]
    names.append(f"linux-image-{kernel.release}")
    return cached("secure-boot", names, lambda folder: apt.unpack(names, folder))


class SecureMachine(Machine):
    """Its firmware trusts Microsoft's keys alone, and keeps its variables in `folder`."""

    def __init__(self, options, kernel, folder):
        super().__init__(options)
        self._files = _debian_files(kernel)
        self._folder = folder
        shutil.copy(self._files / "usr/share/OVMF/OVMF_VARS_4M.ms.fd", folder / "variables")

    def mount_variables(self):
        (module,) = self._files.glob("**/efivarfs.ko*")
        self.put(module, f"/run/{module.name}")
        self.run(f"insmod /run/{module.name} && mount -t efivarfs none /sys/firmware/efi/efivars")

    def reboot_through(self, dialogue):
        """Reboot, and answer the firmware: each step is a text to wait for and keys to press."""
        self.spawn("sync; busybox reboot -f")
        self.process.wait(BOOT_TIMEOUT)
        seen = len(self.console())
        ours, theirs = socket.socketpair()
        with ours, theirs, socket.socket(socket.AF_UNIX) as monitor:
            super()._launch(theirs.fileno())
            for number, (text, keys) in enumerate(dialogue):
                self._wait_for(text, seen)
                if not number:
                    monitor.connect(str(self._folder / "monitor"))
                for key in keys:
                    # A menu drops the keys that come while it is drawn.
                    time.sleep(1)
                    seen = len(self.console())
                    monitor.sendall(f"sendkey {key}\n".encode())
            self.process.wait(BOOT_TIMEOUT)
        self._power_on()

    def _launch(self, port):
        """Debian 13's firmware drives the agent's port too, and would swallow the first request."""
        super()._launch(port)
        self._wait_for("zebram-lab: init", len(self.console()))

    def _wait_for(self, text, start):
        deadline = time.monotonic() + 90
        while text not in self.console()[start:]:
            if time.monotonic() > deadline or self.process.poll() is not None:
                raise self._explain(f"its console did not say '{text}'")
            time.sleep(0.2)

    def _write_boot_disk(self):
        disk = self._folder / "esp"
        for name in "BOOT", "debian":
            (disk / "EFI" / name).mkdir(parents=True, exist_ok=True)
        for name, source in _LOADERS.items():
            shutil.copy(self._files / source, disk / "EFI/BOOT" / name)
        shutil.copy(self.boot.kernel.image, disk / "vmlinuz")
        (disk / "initrd").write_bytes(self.boot.initramfs)
        script = f"linux /vmlinuz {self.boot.cmdline}\ninitrd /initrd\nboot\n"
        (disk / "EFI/debian/grub.cfg").write_text(script)
        return disk

    def _qemu_command(self, port, initramfs):
        command = super()._qemu_command(port, initramfs)
        for option in "-kernel", "-initrd", "-append":
            at = command.index(option)
            del command[at : at + 2]
        code = self._files / "usr/share/OVMF/OVMF_CODE_4M.ms.fd"
        return [
            *command,
            *("-machine", "smm=on", "-global", "driver=cfi.pflash01,property=secure,value=on"),
            *("-drive", f"if=pflash,format=raw,readonly=on,file={code}"),
            *("-drive", f"if=pflash,format=raw,file={self._folder}/variables"),
            *(
                "-drive",
                f"if=none,id=esp,format=raw,readonly=on,file=fat:{self._write_boot_disk()}",
            ),
            *("-device", "virtio-blk-pci,drive=esp,bootindex=0"),
            *("-monitor", f"unix:{self._folder}/monitor,server=on,wait=off"),
        ]
