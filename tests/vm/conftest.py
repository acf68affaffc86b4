# SPDX-License-Identifier: GPL-2.0-or-later
"""Lab machines for tests. Each test that uses one runs on both kernels; choose with -k.

Only one outer machine runs at a time: for each kernel the tests that boot their
own come first, and then all that share the full host.
"""

from contextlib import ExitStack

import pytest

from zebram_lab import KERNELS, Guest, Host, HostOptions, Machine, Options
from zebram_lab.debug_kernel import SERIES, check_for_leaks, check_stacks
from zebram_lab.guest import guest_kernel
from zebram_lab.kernel import DEBUG, NEWEST

collect_ignore = [] if DEBUG in KERNELS else ["test_debug_kernel.py"]
if KERNELS[-1] == NEWEST:
    # The first release's modules do not build for it, so nobody upgrades from them there.
    collect_ignore.append("test_upgrade.py")


def kernel_of(item):
    return item.callspec.params.get("kernel") if hasattr(item, "callspec") else None


def pytest_itemcollected(item):
    """A full host is slow, so by default it runs only the newest kernel. The demo has the other."""
    slow = item.get_closest_marker("one_kernel") or "host" in item.fixturenames
    if slow and kernel_of(item) in KERNELS[:-1]:
        item.add_marker("long")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    def turn(item):
        kernel = kernel_of(item)
        return KERNELS.index(kernel) if kernel in KERNELS else -1, "host" in item.fixturenames

    items.sort(key=turn)


# The ids are such that neither is part of the other.
@pytest.fixture(scope="session", params=KERNELS, ids=lambda series: f"linux-{series}.x")
def kernel(request):
    return request.param


class Bench:
    """Holds the one outer machine that is running."""

    machine = None

    def clear(self):
        if self.machine:
            self.machine.stop()
        self.machine = None

    def retire(self):
        """Like clear(), for a machine that is in good order."""
        try:
            if self.machine and self.machine.running and self.machine.options.kernel == DEBUG:
                check_for_leaks(self.machine)
                check_stacks(self.machine)
        finally:
            self.clear()

    def start(self, machine):
        self.retire()
        self.machine = machine.__enter__()
        return machine


@pytest.fixture(scope="session")
def bench():
    bench = Bench()
    yield bench
    bench.retire()


@pytest.fixture(autouse=True)
def kernel_is_quiet(bench):
    """Fails a test that leaves its machine silent or with a complaint on its console."""
    yield
    if bench.machine:
        try:
            bench.machine.check()
        except BaseException:
            bench.clear()
            raise


@pytest.fixture(scope="module")
def boot(bench, kernel):
    """boot(**options) stops the last machine and starts a bare one; full=True, a full host."""

    def start(full=False, **options):
        if full and kernel == DEBUG:
            options["qemu_args"] = [*options.get("qemu_args", ()), *guest_kernel(SERIES)]
        if full:
            return bench.start(Host(HostOptions(kernel=kernel, **options)))
        return bench.start(Machine(Options(kernel=kernel, **options)))

    return start


@pytest.fixture(scope="module")
def plain(kernel):
    """Where `bare` remembers the machine that it booted for this file."""
    return {}


@pytest.fixture
def bare(bench, boot, plain):
    """A bare machine with the default options, shared by a file's tests while it lives."""
    if bench.machine is not plain.get("machine") or not bench.machine:
        plain["machine"] = boot()
    return bench.machine


@pytest.fixture(scope="session")
def host(bench, kernel):
    """The full host that all files share. Leave it as you found it."""
    yield bench.start(Host(HostOptions(kernel=kernel)))
    bench.clear()


@pytest.fixture(scope="session")
def zebram_host(host):
    """The same host, with its map named, zebram.ko loaded and the pool reserved."""
    host.set_up_zebram()
    return host


@pytest.fixture
def new_guest(host):
    """new_guest(name, system) is a Guest, not yet started; checked and removed afterwards."""
    with ExitStack() as guests:
        yield lambda *args, **options: guests.push(Guest(host, *args, **options))
