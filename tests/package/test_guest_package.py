# SPDX-License-Identifier: GPL-2.0-or-later
"""zebram-guest through its life in a cloud's guest, whose guard memory is emulated directly."""

import json

import pytest

from package import guide
from package.dkms import prebuilt
from package.guide import TIMEOUT
from package.machines import Swapped
from zebram_lab import MIB, Machine, Options

MANIFEST = f"version=1\npci_path=11.0\nguard_bytes={64 * MIB}\nline_budget=8\nwindow_ms=64\n"
METRICS = "/var/lib/prometheus/node-exporter/zebram-swap.prom"
SEED = "/var/lib/cloud/seed/nocloud"


def cloud_init_files():
    """They have cloud-init type the manual's command. Its other jobs need a network or SSH."""
    (install,) = guide.blocks("Set up", "guest.md")
    settings = {
        "runcmd": ["cd /root", install],
        "cloud_init_modules": ["write_files"],
        "cloud_config_modules": ["runcmd"],
        "cloud_final_modules": ["scripts_user"],
    }
    return {
        f"{SEED}/meta-data": "instance-id: guest\n",
        f"{SEED}/user-data": f"#cloud-config\n{json.dumps(settings)}\n",
        f"{SEED}/network-config": "config: disabled\n",
    }


@pytest.fixture
def guest(new_system, guest_root, kernel, packages, tmp_path):
    (tmp_path / "manifest").write_text(MANIFEST)
    arguments = f"""
        -object memory-backend-memfd,id=guard,share=on,size=2G
        -device ivshmem-plain,memdev=guard,addr=11.0
        -fw_cfg name=opt/zebram/manifest,file={tmp_path}/manifest
    """
    archive = packages["zebram-guest"]
    with new_system(("cloud-init", "libglib2.0-0", "libicu-dev", "libjson-c5")) as root:
        root.write({f"/root/{archive.name}": archive.read_bytes(), **cloud_init_files()})
        root.write(prebuilt(guest_root, kernel.release))
        options = Options(
            kernel=kernel.series,
            image=root.image(),
            product=False,
            systemd=True,
            masked=["systemd-udev-trigger.service"],
            hypervisor_flag=True,
            qemu_args=arguments.split(),
        )
        with Machine(options) as machine:
            yield machine


def test_swap_comes_with_the_package_and_outlasts_an_upgrade(guest):
    guest.run("systemctl start cloud-final", TIMEOUT, check=False)
    log = guest.get("/var/log/cloud-init-output.log").decode()
    assert "/dev/zebram0" in guest.run("cat /proc/swaps").stdout, log
    assert guest.json("cat /run/cloud-init/result.json")["v1"]["errors"] == [], log
    data = Swapped(guest)

    guest.run("dpkg -i /root/zebram-guest_*.deb", TIMEOUT)
    assert data.is_out()
    guest.run("systemctl is-active zebram-swap-metrics.timer")
    guest.run(f"systemctl start zebram-swap-metrics; grep ^zebram_swap_stored_bytes {METRICS}")

    # The control: an upgrade that restarted the unit would have emptied the device.
    guest.run("systemctl restart zebram-swap")
    assert not data.is_out()
    data.swap_out()

    guest.run("dpkg --purge zebram-guest", TIMEOUT)
    assert "/dev/zebram0" not in guest.run("cat /proc/swaps").stdout
    guest.run(f"test ! -e {METRICS}")
    data.verify()
