# SPDX-License-Identifier: GPL-2.0-or-later
"""The guide's steps for Secure Boot, under real firmware."""

from package import guide
from package.machines import checks
from package.uefi import SecureMachine
from qemus import idle_qemu
from zebram_lab import Options
from zebram_lab.host import DEFAULT_MAP

PASSWORD = "abc"
ENROLMENT = [
    ("Press any key to perform MOK management", ["spc"]),
    ("Enroll MOK", ["down", "ret"]),
    ("View key 0", ["down", "ret"]),
    ("Enroll the key(s)?", ["down", "ret"]),
    ("Password", [*PASSWORD, "ret"]),
    ("Reboot", ["ret"]),
]


def test_the_modules_load_once_their_key_is_enrolled(
    host_image, kernel, packages, tmp_path_factory
):
    options = Options(
        kernel=kernel.series, image=host_image, product=False, memory=768 << 20, time_limit=600
    )
    with SecureMachine(options, kernel, tmp_path_factory.mktemp("uefi")) as machine:
        machine.mount_variables()
        machine.put(packages["zebram"], "/run/zebram.deb")
        machine.run("dpkg -i /run/zebram.deb")

        # The control: the same signed module, before the firmware knows its key.
        assert "Key was rejected" in machine.run("modprobe zebram", check=False).stderr
        found = checks(machine)["secure-boot"]
        assert found["state"] == "warning" and "mokutil --import" in found["message"]

        (enrol,) = guide.blocks("Secure Boot")
        machine.run(enrol, stdin=f"{PASSWORD}\n{PASSWORD}\n")
        machine.reboot_through(ENROLMENT)

        machine.mount_variables()
        machine.run("mount -t securityfs none /mnt")
        assert b"[integrity]" in machine.get("/mnt/lockdown")
        machine.run(
            f"modprobe -a kvm_amd zebram && zebram pool reserve --map {DEFAULT_MAP} --size 320M"
            " --save && zebram domain create one --size 32M --aux-size 4M >/run/one"
        )
        with idle_qemu(machine, "-machine q35 -accel kvm $(cat /run/one)"):
            assert machine.json("zebram audit one --json")["domains"][0]["isolated"]
        found = checks(machine)
        assert found["secure-boot"]["state"] == found["next-kernel"]["state"] == "ok"
