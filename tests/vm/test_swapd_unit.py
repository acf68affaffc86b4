# SPDX-License-Identifier: GPL-2.0-or-later
"""At shutdown, systemd lets a swap server run for as long as its VM does."""

import pytest

pytestmark = [pytest.mark.long, pytest.mark.one_kernel]


def serve(machine, key):
    """Starts a server on plain files, and returns a client that has written a page to it."""
    files = f"/run/zebram/vm/{key}/swapd"
    machine.run(
        f"mkdir -p {files} && truncate -s 8M {files}/guard {files}/swapd &&"
        f" systemctl start zebram-swapd@{key}"
    )
    client = machine.spawn(f"exec qemu-io -f raw nbd+unix://?socket=/run/zebram/swapd/{key}/socket")
    client.write("write -P 7 4k 4k\n")
    assert "wrote 4096" in client.read_line()
    client.read_line()
    return client


def state(machine, key):
    return machine.run(f"systemctl show --value -p ActiveState zebram-swapd@{key}").stdout.strip()


def test_a_server_outlives_its_stop_job_until_qemu_hangs_up(boot):
    files = {
        # It stops the servers as shutdown.target does, by conflicting with them.
        "/etc/systemd/system/end.target": (
            "[Unit]\nConflicts=zebram-swapd@kept.service zebram-swapd@control.service\n"
        ),
        "/etc/systemd/system/zebram-swapd@control.service.d/signal.conf": (
            "[Service]\nKillSignal=SIGTERM\n"
        ),
    }
    masked = ["libvirtd.service", "apparmor.service", "systemd-udev-trigger.service"]
    machine = boot(systemd=True, files=files, masked=masked)
    kept, control = serve(machine, "kept"), serve(machine, "control")
    machine.run(
        "systemctl start --no-block end.target;"
        " while pgrep -f 'swapd/contro[l]/socket --guard'; do sleep 0.2; done",
        60,
    )
    control.write("read -P 7 4k 4k\n")
    assert "read failed" in control.read_line()

    assert state(machine, "kept") == "deactivating"
    kept.write("read -P 7 4k 4k\n")
    assert "read 4096/4096" in kept.read_line()
    kept.kill()
    kept.wait(check=False)
    machine.run("while systemctl list-jobs | grep swapd@kept; do sleep 0.2; done", 60)
    assert state(machine, "kept") == "inactive"
