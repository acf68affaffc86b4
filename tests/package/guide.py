# SPDX-License-Identifier: GPL-2.0-or-later
"""The commands of the operator's guide, read from the guide."""

import re
import shlex
from pathlib import Path

from package.chroot import USER
from zebram_lab.host import DEFAULT_MAP

ROOT = Path(__file__).resolve().parents[2]
CLONE = f"/home/{USER}/zebram"
TIMEOUT = 1200


def blocks(heading, page="operators.md"):
    text = (ROOT / "docs" / page).read_text()
    section = text.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    found = re.findall(r"(?ms)^```sh\n(.*?)^```", section)
    assert found, f"no commands under '{heading}'"
    return found


def as_user(block, folder=CLONE, **variables):
    """A command for root that types `block` as an ordinary user, and fails if any line does."""
    # Under 'set -e' alone, a failure before '&&' would pass.
    lines = [f"{{ {line}; }} || exit" for line in block.splitlines()]
    settings = [f"{name}={shlex.quote(value)}" for name, value in variables.items()]
    script = "\n".join([f"cd {folder} || exit", *settings, *lines])
    return shlex.join(
        [
            *("setpriv", "--reuid", USER, "--regid", USER, "--init-groups", "--reset-env"),
            *("bash", "-uo", "pipefail", "-c", script),
        ]
    )


def hand_over(machine, packages):
    """Leave the packages where the guide's first step would have."""
    machine.run(f"mkdir -p {CLONE}")
    for archive in packages:
        machine.put(archive, f"{CLONE}/../{archive.name}")


def follow(host, block, vm="web", check=True):
    return host.run(as_user(block, VM=vm, MAP=DEFAULT_MAP, SIZE="1G"), TIMEOUT, check)


def follow_section(host, heading):
    return "".join(follow(host, block).stdout for block in blocks(heading))
