# SPDX-License-Identifier: GPL-2.0-or-later
"""What hardening adds to `virsh start`, kernel and hook included."""

import time

from ..guest import Guest
from ..host import Host, HostOptions
from ..machine import Options

_POLICIES = ("ordinary", "fenced", "zebra")


def run(options: Options, rounds: int) -> dict[str, dict[str, float]]:
    times: dict[str, list[float]] = {name: [] for name in _POLICIES}
    with Host(HostOptions(kernel=options.kernel)) as host:
        host.set_up_zebram()
        for name in _POLICIES:
            guest = Guest(host, name).unconfine()
            if name != "ordinary":
                guest.harden(f"--policy {name}")
            guest.define()
        # The first round only warms up the emulator.
        for _ in range(rounds + 1):
            for name in _POLICIES:
                began = time.monotonic()
                host.virsh(f"start --paused {name}")
                times[name].append(time.monotonic() - began)
                host.virsh(f"destroy {name}")
    best = {name: min(times[name][1:]) for name in _POLICIES}
    return {name: {"seconds": s, "ratio": s / best["ordinary"]} for name, s in best.items()}
