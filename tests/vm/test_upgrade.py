# SPDX-License-Identifier: GPL-2.0-or-later
"""VMs that the first release has hardened, saved and started, on their way to this one."""

import subprocess
from pathlib import Path

import pytest

from networks import copy_boot_files, migration, source_and_target
from vms import LONG_WAIT, Data, audit, lightened, refusal, start_paused, swapping_guest
from zebram_lab import KERNELS, Guest, HostOptions, project
from zebram_lab.cache import cached
from zebram_lab.modules import module_files
from zebram_lab.tools import call

pytestmark = pytest.mark.long

ROOT = Path(__file__).resolve().parents[2]
RELEASE = "423a134"
VIDEO = "<video><model type='vga'/></video></devices>"


def released_tree():
    if subprocess.run(["git", "-C", ROOT, "cat-file", "-e", RELEASE]).returncode:
        pytest.skip("the first release is not in this tree's history")

    def build(folder):
        call("git", "-C", ROOT, "archive", "-o", folder / "source.tar", RELEASE)
        call("tar", "xf", "source.tar", cwd=folder)
        directories = ("--prefix=/usr", "--sysconfdir=/etc", "--localstatedir=/var")
        call("meson", "setup", "objects", "-Dtests=false", *directories, cwd=folder)
        call("meson", "install", "-C", "objects", "--destdir", folder / "stage", cwd=folder)

    return cached("release", RELEASE, build, "building the first release") / "stage"


@pytest.fixture(scope="module")
def hosts(bench):
    bench.clear()
    stage = released_tree()
    wanted = [p for pattern in project.INSTALLED for p in stage.glob(pattern) if p.is_file()]
    old = HostOptions(
        kernel=KERNELS[-1],
        product=False,
        files={f"/{path.relative_to(stage)}": path for path in wanted},
        modules=[stage / "usr/src/zebram-0.1.0"],
    )
    with source_and_target(old, HostOptions(kernel=KERNELS[-1])) as pair:
        for host in pair:
            host.set_up_zebram()
        yield pair


def paused(host, name):
    guest = lightened(Guest(host, name))
    guest.xml = guest.xml.replace("</devices>", VIDEO)
    guest.harden("--policy fenced")
    start_paused(guest)
    return guest


def assert_covered(guest):
    (found,) = guest.host.json(f"zebram audit --json {guest.name}", LONG_WAIT)["domains"]
    assert found["isolated"] and found["aux_pages"] and not found["uncovered_blocks"]


def install_this_release(host):
    """As the packages do it: new files, and a restart of libvirt, but no new module yet."""
    modules = module_files(host.boot.kernel, project.module_trees())
    for name, path in {**project.installed_files(), **modules}.items():
        if not name.startswith("/usr/libexec/zebram-lab/"):
            host.put(path, f"{name}.new")
            host.run(f"chmod {path.stat().st_mode & 0o7777:o} {name}.new && mv {name}.new {name}")
    host.run("systemctl daemon-reload && systemctl restart libvirtd")


def test_a_vm_that_migrates_from_the_first_release_arrives_covered(hosts):
    old, new = hosts
    guest = paused(old, "mover")
    assert "pc.bios" in audit(guest).stdout
    Guest(new, "mover")  # makes an empty disk there
    copy_boot_files(old, new)
    old.run(migration("mover"), LONG_WAIT)
    guest.host = new
    assert_covered(guest)
    guest.stop()


def test_running_and_saved_vms_are_covered_after_one_command(hosts):
    host = hosts[0]
    saved, defined, stopping = (paused(host, name) for name in ("saved", "defined", "stopping"))
    host.run("virsh managedsave saved && virsh destroy defined", LONG_WAIT)
    running = swapping_guest(host).unconfine()
    running.harden()
    running.start()
    data = Data(running)

    install_this_release(host)
    verdict = audit(running)
    assert verdict.status == 1 and "reload-module" in verdict.stdout
    assert "reload-module" in refusal(defined)
    stopping.stop()

    with running.detached():
        host.run("/usr/lib/zebram/reload-module", LONG_WAIT)
    data.check()
    host.run("virsh start saved && virsh start --paused defined", LONG_WAIT)
    for guest in running, saved, defined:
        assert_covered(guest)
    running.check()
