# SPDX-License-Identifier: GPL-2.0-or-later
"""The controls of `scripts/test debug`: each planted fault must fail a test on its kernel."""

from pathlib import Path

import pytest

from zebram_lab import KernelComplaint

TROUBLE = Path(__file__).parent / "trouble"


@pytest.mark.parametrize(
    ("kind", "report"),
    [
        ("use-after-free", "KASAN: slab-use-after-free"),
        ("lock-order", "circular locking dependency"),
        ("leak", "unreferenced object"),
        ("deep-stack", "bytes of stack left"),
    ],
)
def test_a_planted_fault_is_reported(boot, bench, kind, report):
    machine = boot(modules=[TROUBLE], product=False)
    with pytest.raises(KernelComplaint, match=report):
        machine.run(f"modprobe trouble kind={kind}")
        machine.check()
        bench.retire()
    bench.clear()
