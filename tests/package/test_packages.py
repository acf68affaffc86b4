# SPDX-License-Identifier: GPL-2.0-or-later
"""What the packages hold, and what lintian makes of them."""

import re

from package.guide import ROOT
from zebram_lab.tools import call

LAB_ROOT = "usr/lib/zebram-lab/"


def files(archive):
    """Without the differences of Debian's layout from meson's."""
    names = re.findall(r"(?m)^[-l].*? \./(\S+)", call("dpkg-deb", "--contents", archive))
    return {re.sub(r"^lib/", "usr/lib/", name).removesuffix(".gz") for name in names}


def test_lintian_finds_no_error_and_no_warning(packages):
    assert set(packages) == {"zebram", "zebram-dkms", "zebram-guest", "zebram-lab"}
    call("lintian", "--allow-root", "--fail-on", "error,warning", *packages.values())


def test_all_that_meson_installs_is_in_exactly_one_package(packages):
    stage = ROOT / "build/stage"
    wanted = {str(path.relative_to(stage)) for path in stage.rglob("*") if not path.is_dir()}
    found = [name for archive in packages.values() for name in files(archive)]
    assert len(found) == len(set(found))
    # The lab's own files lie in its copy of the project.
    labs = {name.removeprefix(LAB_ROOT) for name in found if name.count("/zebram-lab/") > 1}
    assert "usr/sbin/zebram" in wanted
    assert wanted - set(found) - labs == set()


def test_the_programs_run_on_their_declared_dependencies(new_root, guest_root, packages):
    with new_root() as root:
        root.install(packages["zebram"])
        for program in "zebram", "zebram-bench", "zebram-swapd":
            assert program in root.run(f"{program} --help")
        # The loader only complains of a library that it cannot preload.
        assert "libzebram-cover" in root.run("LD_PRELOAD=libzebram-cover.so cat /proc/self/maps")
    assert "zebram-swap" in guest_root.run("zebram-swap --help")
