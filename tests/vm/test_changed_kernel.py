# SPDX-License-Identifier: GPL-2.0-or-later
"""A protection that does not fit its kernel must refuse by name.

No kernel at hand has changed in these ways, so each test makes a module wrong instead.
"""

import re
import shutil

import pytest

from vm.test_cover import FILES, RUN, set_up
from zebram_lab import MIB, LabError, project
from zebram_lab.kernel import stock_kernel
from zebram_lab.modules import build_modules

pytestmark = pytest.mark.long


@pytest.fixture
def build(kernel, tmp_path):
    """build(module, file, pattern, new) compiles a module with one substitution in a file."""

    def changed(module, file, pattern, new):
        (tree,) = (t for t in project.module_trees() if t.name.rpartition("-")[0] == module)
        copy = shutil.copytree(tree, tmp_path / tree.name)
        text, count = re.subn(pattern, new, (copy / file).read_text())
        assert count
        (copy / file).write_text(text)
        return build_modules(stock_kernel(kernel), copy) / f"{module}.ko"

    return changed


@pytest.fixture
def machine_with(boot, build):
    def start(*change):
        module = build("zebram", *change)
        machine = boot(memory=896 * MIB, files=FILES)
        machine.run("cat >$(modinfo -n zebram)", stdin=module.read_bytes())
        return machine

    return start


def create(machine):
    return machine.run("zebram domain create vm --policy fenced --size 16M").stdout.strip()


def test_an_unknown_way_to_claim_frames_stops_the_build(build):
    with pytest.raises(LabError, match=r"alloc_contig_range\(\) has changed its arguments"):
        build("zebram-node", "compat-contig.h", ", gfp_t", ", other_t")


def test_a_tracepoint_with_other_arguments_stops_the_build(build):
    with pytest.raises(LabError, match="check_trace_callback_type_task_newtask"):
        build("zebram-prefetch", "compat.h", "typedef .* clone_flags_t", "typedef u8 clone_flags_t")


def test_a_missing_function_stops_the_load(machine_with):
    machine = machine_with("hooks.c", '"kvm_mmu_load"', '"kvm_mmu_renamed"')
    assert machine.run("modprobe zebram", check=False).status
    assert "cannot hook kvm_mmu_renamed" in machine.run("dmesg").stdout


def test_a_hook_that_gets_another_argument_stops_the_vm(machine_with):
    change = r"(vcpu = \(void \*\)regs_get_kernel_argument\(regs, 0\))", r"\1 + 64"
    machine = set_up(machine_with("hooks.c", *change))
    done = machine.run(f"exec {RUN} -kernel /modest {create(machine)}", check=False)
    assert (done.status, done.stdout) == (128 + 9, "")
    assert "kvm_mmu_load() has changed its arguments" in machine.run("dmesg").stdout


def test_an_unknown_folio_layout_leaves_small_pages(machine_with):
    machine = set_up(machine_with("compat-folio.h", r"(atomic_set\(.*mapcount.*), -1", r"\1, 0"))
    assert "no huge pages: this kernel lays out its folios" in machine.run("dmesg").stdout
    create(machine)
    (domain,) = machine.json("zebram domain list --extents")["domains"]
    assert not any(region["huge_pages"] for region in domain["regions"])
