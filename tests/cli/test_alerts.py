# SPDX-License-Identifier: GPL-2.0-or-later
"""The example alert rules, as Prometheus's own promtool reads and evaluates them."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from zebram_lab import apt
from zebram_lab.cache import cached

ROOT = Path(__file__).resolve().parents[2]
RULES = ROOT / "dist/alerts.yml"

POOL = {"zebram_pool_bytes": "1000x60", "zebram_audit_timestamp_seconds": "9000x60"}
# For each alert: the series with which it fires after an hour, and with which it must not.
CASES = {
    "ZebramBitFlips": ({"zebram_swap_repaired_total": "0+1x60"}, ["5x60"]),
    "ZebramPagesLost": ({"zebram_swap_lost_total": "0+1x60"}, ["5x60"]),
    "ZebramHammering": ({'zebram_flips_hammered_cells{kind="vm",name="a"}': "3x60"}, ["3x9 stale"]),
    "ZebramHammererUnknown": ({'zebram_flips_cells{pattern="hammering"}': "3x60"}, ["0x60"]),
    "ZebramWrongMap": ({'zebram_flips_cells{pattern="wrong-map"}': "0x58 3 3"}, ["3x9 0x50"]),
    "ZebramWeakCells": ({'zebram_flips_cells{pattern="weak-cell"}': "1x60"}, ["0x60"]),
    "ZebramFlipsNotRepaired": ({"zebram_flips_uncorrected_cells": "1x60"}, ["0x60"]),
    "ZebramNotScanning": (
        {"zebram_flips_pass_timestamp_seconds": "0x60", **POOL},
        ["8400x60", "0x15 8400x45"],
    ),
    "ZebramSwapServerDown": ({'zebram_swapd_up{vm="a"}': "0x60"}, ["1x60", "1x44 0x15"]),
    "ZebramNotIsolated": ({"zebram_domain_isolated": "0x60"}, ["1x60"]),
    "ZebramUnprotectedVm": (
        {"zebram_unprotected_vms": "2x60", "zebram_policy_none_vms": "1x60"},
        ["1x60"],
    ),
    "ZebramHardeningLost": ({"zebram_reverted_vms": "1x60"}, ["0x60"]),
    "ZebramTablesRunningOut": (
        {"zebram_domain_table_pages": "91x60", "zebram_domain_table_quota_pages": "100x60"},
        ["89x60"],
    ),
    "ZebramPoolRunningOut": ({"zebram_pool_free_bytes": "99x60", **POOL}, ["101x60"]),
    "ZebramTenantCanHammer": ({'zebram_tenant_sufficient{best_effort="no"}': "0x60"}, ["1x60"]),
    "ZebramNotAudited": ({"zebram_audit_complete": "0x60"}, ["1x60", "1x44 0x15"]),
}


@pytest.fixture(scope="module")
def promtool():
    """On Debian 12 it is in the server's package, and installing that would start a server."""

    def fetch(folder):
        archive = apt.Archive()
        archive.unpack([archive.newest("promtool") or "prometheus"], folder)
        (folder / "usr/bin/promtool").rename(folder / "promtool")
        shutil.rmtree(folder / "usr")

    path = cached("promtool", apt.suite(), fetch, "fetching promtool") / "promtool"

    def run(*arguments, stdin=""):
        command = [path, *arguments]
        return subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=300)

    return run


def scenario(alert, series, firing):
    """Nothing but `alert` may fire, and that only if it is to."""
    samples = [{"labels": f'{{alertname="{alert}"}}', "value": 1}] * firing
    query = 'count by (alertname) (ALERTS{alertstate="firing"})'
    return {
        "name": f"{alert} {series}",
        "interval": "1m",
        "input_series": [{"series": name, "values": values} for name, values in series.items()],
        "promql_expr_test": [{"expr": query, "eval_time": "1h", "exp_samples": samples}],
    }


def evaluate(promtool, rules, folder):
    tests = []
    for alert, (series, harmless) in CASES.items():
        tests.append(scenario(alert, series, True))
        tests += [scenario(alert, {**series, next(iter(series)): v}, False) for v in harmless]
    (folder / "tests.yml").write_text(json.dumps({"rule_files": [str(rules)], "tests": tests}))
    return promtool("test", "rules", folder / "tests.yml")


def test_each_alert_fires_when_it_should_and_not_otherwise(promtool, tmp_path):
    assert set(re.findall(r"alert: (\w+)", RULES.read_text())) == set(CASES)
    for done in promtool("check", "rules", RULES), evaluate(promtool, RULES, tmp_path):
        assert done.returncode == 0, done.stdout + done.stderr


def test_control_a_broken_rule_fails(promtool, tmp_path):
    (tmp_path / "rules.yml").write_text(RULES.read_text().replace('"wrong-map"', '"wrong_map"'))
    done = evaluate(promtool, tmp_path / "rules.yml", tmp_path)
    assert done.returncode and "ZebramWrongMap" in done.stdout + done.stderr


def test_promtool_accepts_the_metrics_and_the_rules_use_their_names(promtool, zebram):
    metrics = zebram("metrics", status=None).stdout
    done = promtool("check", "metrics", stdin=metrics)
    assert done.returncode == 0, done.stdout + done.stderr
    used = set(re.findall(r"zebram_flips_\w+", RULES.read_text()))
    assert used and used <= set(re.findall(r"# TYPE (\w+)", metrics))


def test_the_manual_says_what_to_do_about_each_alert():
    manual = (ROOT / "docs/flips.md").read_text() + (ROOT / "docs/monitoring.md").read_text()
    assert [alert for alert in CASES if f"`{alert}`" not in manual] == []
