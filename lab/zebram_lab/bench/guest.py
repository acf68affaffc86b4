# SPDX-License-Identifier: GPL-2.0-or-later
"""A guest with guard memory and no host around it, which spares the cost of nesting."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from ..machine import Machine, Options


@contextmanager
def guest_with_guard(options: Options, guard_bytes: int) -> Iterator[Machine]:
    manifest = f"version=1\npci_path=10.0\nguard_bytes={guard_bytes}\nline_budget=8\nwindow_ms=64\n"
    arguments = (
        *options.qemu_args,
        *("-object", "memory-backend-ram,id=guard,size=2G"),
        *("-device", "ivshmem-plain,memdev=guard,addr=10.0"),
        *("-fw_cfg", f"name=opt/zebram/manifest,string={manifest}"),
    )
    with Machine(replace(options, qemu_args=arguments), "guest") as machine:
        yield machine
