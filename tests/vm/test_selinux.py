# SPDX-License-Identifier: GPL-2.0-or-later
"""A host whose kernel runs SELinux. It has no policy, so the test gives the XML its label."""

from pathlib import Path

import pytest

pytestmark = pytest.mark.long

PLAIN = Path(__file__).parents[1] / "cli/domains/plain.xml"
LABEL = """<seclabel type='dynamic' model='selinux' relabel='yes'>
    <label>system_u:system_r:svirt_t:s0:c1,c2</label>
    <imagelabel>system_u:object_r:svirt_image_t:s0:c1,c2</imagelabel>
</seclabel></domain>"""
ADDRESS = "<address type='pci' bus='0' slot='9'/></shmem>"  # libvirt would assign one
REFUSAL = "SELinux is enforcing"
NEXT_STEP = "module is not loaded"


def test_a_confined_vm_is_refused_while_selinux_enforces(boot):
    machine = boot(cmdline="security=selinux")
    hardened = machine.run("zebram harden", stdin=PLAIN.read_text()).stdout
    hardened = hardened.replace("</shmem>", ADDRESS)
    confined = hardened.replace("</domain>", LABEL)

    def start(xml):
        return machine.run("zebram hook -- web start begin -", stdin=xml, check=False).stderr

    def report():
        return machine.run("zebram check", check=False).stdout

    machine.run("mount -t selinuxfs none /sys/fs/selinux && echo 1 >/sys/fs/selinux/enforce")
    assert REFUSAL in start(confined) and REFUSAL in report()
    # The controls get as far as asking for rows, which this machine has not set up.
    assert NEXT_STEP in start(hardened)
    machine.run("echo 0 >/sys/fs/selinux/enforce")
    assert NEXT_STEP in start(confined) and REFUSAL not in report()
