# SPDX-License-Identifier: GPL-2.0-or-later
"""The packages of the last commit, and the roots that they are installed in.

Whatever only writes files is done in a chroot at native speed. A lab machine then boots that
root, for the steps that need a kernel, systemd or libvirt.
"""

import os
import shutil
import subprocess

import pytest

from package import guide
from package.chroot import USER, Chroot
from zebram_lab import KERNELS, apt
from zebram_lab.cache import cached
from zebram_lab.image import PACKAGES
from zebram_lab.kernel import stock_kernel
from zebram_lab.tools import call

RELEASE = "423a134"


@pytest.fixture(scope="session")
def new_root(tmp_path_factory):
    if os.geteuid():
        pytest.skip("the packages are built and installed in chroots; run this suite as root")
    return lambda *layers: Chroot.new(tmp_path_factory.mktemp("debian") / "root", *layers)


@pytest.fixture(scope="session")
def kernel():
    return stock_kernel(KERNELS[0])


@pytest.fixture(scope="session")
def new_system(new_root, kernel):
    """A root that can boot and has what apt would fetch for DKMS, as the lab has no network."""
    base = ("busybox-static", "dkms", "openssl", "sudo", "systemd-sysv", "udev")

    def make(*layers):
        root = new_root((*base, f"linux-headers-{kernel.release}"), *layers)
        root.add_kernel(kernel)
        return root

    return make


@pytest.fixture(scope="session")
def new_host(new_system):
    """The same with libvirt, and the libraries that apt would fetch for ZebRAM."""
    return lambda: new_system((*PACKAGES, "libicu-dev", "libipsec-mb-dev", "mokutil"))


def build_packages(new_root, commit):
    """Each package's file by its name, built as the guide says, with nothing else installed."""

    def build(folder):
        with new_root(("sudo",)) as root:
            call("git", "clone", "-q", "--no-hardlinks", guide.ROOT, root / guide.CLONE)
            call("git", "-C", root / guide.CLONE, "checkout", "-q", commit)
            root.run(f"chown -R {USER}: {guide.CLONE}")
            for block in guide.blocks("Build"):
                root.run(guide.as_user(block))
            for archive in (root / guide.CLONE).parent.glob("*.deb"):
                shutil.copy(archive, folder)

    tree = call("git", "-C", guide.ROOT, "ls-tree", commit).splitlines()
    sources = [entry for entry in tree if not entry.endswith("\ttests")]
    folder = cached("packages", (apt.suite(), sources), build)
    found = {path.name.split("_")[0]: path for path in folder.glob("*.deb")}
    return {name: path for name, path in found.items() if not name.endswith("-dbgsym")}


@pytest.fixture(scope="session")
def packages(new_root):
    return build_packages(new_root, "HEAD")


@pytest.fixture(scope="session")
def released_packages(new_root):
    if subprocess.run(["git", "-C", guide.ROOT, "cat-file", "-e", RELEASE]).returncode:
        pytest.skip("the first release is not in this tree's history")
    return build_packages(new_root, RELEASE)


@pytest.fixture(scope="session")
def host_root(new_host, packages):
    """A host with zebram-dkms, whose scripts touch nothing but files."""
    with new_host() as root:
        root.install(packages["zebram-dkms"])
        yield root


@pytest.fixture(scope="session")
def host_image(host_root):
    return host_root.image()


@pytest.fixture(scope="session")
def guest_root(new_system, packages):
    """What an admin's template would be: zebram-guest installed, and never booted."""
    with new_system() as root:
        root.install(packages["zebram-guest"])
        yield root
