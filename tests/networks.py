# SPDX-License-Identifier: GPL-2.0-or-later
"""Two lab hosts on one cable, for migrations."""

import socket
from contextlib import contextmanager
from dataclasses import replace

from zebram_lab import Host


def wired(options, cable, number):
    card = f"virtio-net-pci,netdev=cable,romfile=,mac=52:54:00:00:00:0{number}"
    arguments = ["-netdev", f"socket,id=cable,fd={cable.fileno()}", "-device", card]
    return replace(options, qemu_args=arguments, pass_fds=[cable.fileno()])


def join(host, name, number):
    host.run(
        f"modprobe virtio_net && busybox ifconfig eth0 10.0.0.{number} mtu 60000 up &&"
        f" busybox hostname {name} && printf '10.0.0.1 source\\n10.0.0.2 target\\n' >>/etc/hosts"
    )


@contextmanager
def source_and_target(source_options, target_options):
    one, other = socket.socketpair()
    with (
        one,
        other,
        Host(wired(source_options, one, 1), "source") as source,
        Host(wired(target_options, other, 2), "target") as target,
    ):
        join(source, "source", 1)
        join(target, "target", 2)
        target.spawn("exec socat TCP-LISTEN:16509,fork UNIX-CONNECT:/run/libvirt/libvirt-sock")
        yield source, target


def migration(name, options=""):
    """The command, for the source."""
    destination = "qemu+tcp://target/system tcp://target"
    return f"virsh migrate --live --copy-storage-inc {options} {name} {destination}"


def copy_boot_files(source, target):
    for initramfs in source.shared:
        target.put(source.get(initramfs), initramfs)
