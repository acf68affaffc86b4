# SPDX-License-Identifier: GPL-2.0-or-later
"""Which kernels get which modules, and what happens when a module does not build."""

import json
import shutil

import pytest

from package.dkms import HOST_MODULES, built_by, modules, prebuilt

# DKMS runs this when a kernel's headers are installed. If it fails, so does their package.
HOOK = "/etc/kernel/header_postinst.d/dkms"


@pytest.fixture(scope="module")
def system(new_system, host_root, kernel, packages):
    with new_system() as root:
        root.write(prebuilt(host_root, kernel.release))
        root.install(packages["zebram"], packages["zebram-dkms"])
        yield root


@pytest.fixture
def add_kernel(system, kernel):
    """Makes headers appear under another release's name, perhaps without one of their options."""
    added = []

    def add(release, without="none"):
        real, build = f"/lib/modules/{kernel.release}/build", f"/lib/modules/{release}/build"
        system.run(f"""
            mkdir -p {build}; ln -s {real}/* {build}
            touch /boot/vmlinuz-{release} /lib/modules/{release}/modules.dep
            grep -v '^{without}=' {real}/.config >{build}/.config
        """)
        added.append(release)

    yield add
    for release in added:
        system.run(f"rm -rf /lib/modules/{release} /boot/*{release} /var/lib/dkms/*/*/{release}")
        system.run(f"rm -f /var/lib/dkms/*/kernel-{release}-*")


def next_kernel(root):
    report = json.loads(root.attempt("zebram check --json").stdout)
    return next((c["state"], c["message"]) for c in report["checks"] if c["name"] == "next-kernel")


def test_dkms_builds_every_module(host_root, guest_root, kernel):
    assert modules(host_root, kernel.release) == HOST_MODULES
    assert modules(guest_root, kernel.release) == {"zebram-swap"}


def test_the_newest_supported_series_gets_every_module(system, add_kernel):
    release = "7.3.12+deb13-amd64"
    add_kernel(release)
    state, message = next_kernel(system)
    assert state == "failed" and f"dkms autoinstall -k {release}" in message
    system.run(f"{HOOK} {release}")
    assert modules(system, release) == HOST_MODULES
    assert next_kernel(system)[0] == "ok"


@pytest.mark.parametrize("release", ["5.10.0-9-amd64", "6.0.0-1-amd64", "7.10.1+deb14-amd64"])
def test_a_kernel_outside_the_range_installs_and_gets_no_module(system, add_kernel, release):
    add_kernel(release)
    system.run(f"{HOOK} {release}")
    assert modules(system, release) == set()
    state, message = next_kernel(system)
    if release.startswith("7"):
        assert state == "failed" and "supports Linux 6.1 to " in message
    else:
        assert state == "ok"


def test_a_kernel_without_an_option_installs_and_gets_the_other_modules(system, add_kernel):
    release = "6.18.1-cloud-amd64"
    add_kernel(release, without="CONFIG_ACPI_ADXL")
    system.run(f"{HOOK} {release}")
    assert modules(system, release) == HOST_MODULES - {"zebram-adxl"}


@pytest.mark.parametrize("broken", ["zebram-adxl", "zebram"])
def test_a_module_that_fails_leaves_the_others(system, add_kernel, kernel, packages, broken):
    """Only the failure of zebram.ko fails the package."""
    newer, unsupported = "6.18.1-amd64", "5.10.0-9-amd64"
    add_kernel(newer)
    add_kernel(unsupported)
    working = (system / f"etc/dkms/{broken}.conf").read_text()
    fail_on_older = f"test $kernelver = {newer} && cp /var/cache/prebuilt/{broken}.ko ."
    system.write(built_by(broken, fail_on_older))
    shutil.copy(packages["zebram-dkms"], system / "tmp/dkms.deb")
    done = system.attempt("dpkg -i /tmp/dkms.deb")
    system.write({f"/etc/dkms/{broken}.conf": working})

    assert bool(done.returncode) == (broken == "zebram")
    assert f"Linux {kernel.release} gets no {broken}.ko" in done.stderr
    assert modules(system, kernel.release) == HOST_MODULES - {broken}
    assert modules(system, newer) == HOST_MODULES
    assert modules(system, unsupported) == set()

    system.run("dpkg --configure -a" if done.returncode else f"{HOOK} {kernel.release}")
    assert modules(system, kernel.release) == HOST_MODULES
