# SPDX-License-Identifier: GPL-2.0-or-later
"""The packages under lintian, dpkg and DKMS, at native speed."""

from zebram_lab import KERNELS
from zebram_lab.kernel import stock_kernel
from zebram_lab.tools import call

HOST_MODULES = {"zebram", "zebram-adxl", "zebram-node", "zebram-prefetch", "zebram-registers"}


def modules(root, release):
    folder = root / f"usr/lib/modules/{release}/updates/dkms"
    return {path.name.split(".")[0] for path in folder.glob("*.ko*")}


def traces(root):
    return root.run("find / -xdev -iname '*zebram*' ! -path /tmp/zebram-lab.lock").split()


def test_lintian_finds_no_error(packages):
    assert set(packages) == {"zebram", "zebram-dkms", "zebram-guest", "zebram-lab"}
    print(call("lintian", "--allow-root", "--fail-on", "error", *packages.values()))


def test_the_programs_run_on_their_declared_dependencies(host_root, guest_root):
    for program in "zebram", "zebram-bench", "zebram-swapd":
        assert program in host_root.root.run(f"{program} --help")
    assert "zebram-swap" in guest_root.root.run("zebram-swap --help")


def test_dkms_builds_every_module(host_root, guest_root, kernel):
    assert modules(host_root.root, kernel.release) == HOST_MODULES
    assert modules(guest_root.root, kernel.release) == {"zebram-swap"}


def test_a_new_kernel_gets_the_modules_and_purging_leaves_nothing(new_root, packages):
    release = stock_kernel(KERNELS[-1]).release
    with new_root() as root:
        # Newer headers bring their kernel, whose drivers would only keep depmod busy.
        root.write({"/etc/dpkg/dpkg.cfg.d/light": "path-exclude=*/lib/modules/*/kernel/*\n"})
        root.install(*packages.values())
        root.run(f"apt-get install linux-headers-{release}")
        assert modules(root, release) == {*HOST_MODULES, "zebram-swap"}

        root.write({"/etc/zebram/host.conf": "version = 1\n"})
        root.run(f"apt-get remove {' '.join(packages)}")
        assert modules(root, release) == set()
        assert (root / "etc/zebram/host.conf").exists()
        # The hook is a configuration file, so it outlasts its program.
        root.run("/etc/libvirt/hooks/qemu.d/zebram web prepare begin -")
        root.run(f"dpkg --purge {' '.join(packages)}")
        assert traces(root) == []
