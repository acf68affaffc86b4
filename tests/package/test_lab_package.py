# SPDX-License-Identifier: GPL-2.0-or-later
"""zebram-lab as installed: no checkout, no cache, no root, and only its declared dependencies."""

import json

from package.guide import as_user


def test_the_installed_demo_runs(new_root, packages):
    with new_root() as root:
        root.install(packages["zebram-lab"])
        assert not (root / "usr/sbin/dkms").exists() and not (root / "usr/sbin/zebram").exists()
        report = json.loads(root.run(as_user("zebram-lab demo --json", "/"), timeout=3600))
    assert report["passed"]
    assert report["steps"][-1]["name"] == "without the cover"
