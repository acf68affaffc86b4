# SPDX-License-Identifier: GPL-2.0-or-later
"""zebram flips on saved records, and the example responses beside imitations of what they call."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
NAME = "7; $(web) 'é'"


def flip(address, *names, **changes):
    near = {"kind": "vm", "distance": 1, "view": "plain", "nearest": True}
    return {
        **{"address": address, "row": address >> 18, "source": "fence", "bits": 1, "mask": 4},
        **{"first": 1800000000, "last": 1800000000, "times": 1, "uncorrected": False},
        **{"owner": {"kind": "nobody", "name": None}, "in_use": False, "far": not names},
        "neighbours": [{**near, "name": name} for name in names],
        **changes,
    }


def record(*flips, **changes):
    totals = dict.fromkeys(["fence", "guard", "ecc", "swap"], 0)
    return json.dumps({"version": 1, "flips": flips, "dropped": 0, "totals": totals, **changes})


def show(zebram, text, *options, status=1):
    return zebram("flips", "--record", "-", *options, stdin=text, status=status)


def test_a_record_without_flips_is_good(zebram):
    assert json.loads(show(zebram, record(), "--json", status=0).stdout)["flips"] == []


def test_the_fullest_record_is_read_back(zebram):
    text = record(*(flip(n << 18, *"12345678") for n in range(4096)))
    printed = show(zebram, text, "--json").stdout
    assert show(zebram, printed, "--json").stdout == printed


def test_a_doubtful_flip_goes_to_the_vm_that_is_known_to_hammer(zebram):
    doubtful = flip(1 << 20, "victim", NAME)
    report = json.loads(show(zebram, record(doubtful), "--json").stdout)
    assert report["flips"][0]["suspects"] == ["victim", NAME] and report["hammering"] == []

    text = record(doubtful, *(flip(n << 12, NAME) for n in range(3)))
    printed = show(zebram, text, "--json").stdout
    report = json.loads(printed)
    assert [each["suspects"] for each in report["flips"]] == [[NAME]] * 4
    assert report["hammering"] == [NAME] and not report["wrong_map"]
    assert show(zebram, printed, "--json").stdout == printed
    assert f"HAMMERING by VM '{NAME}': 3 cells" in show(zebram, text).stdout


@pytest.mark.parametrize(("cells", "pattern"), [(2, "single"), (3, "hammering")])
def test_many_doubtful_flips_are_hammering_but_accuse_nobody(zebram, cells, pattern):
    text = record(*(flip(n << 12, "one", "other") for n in range(cells)))
    report = json.loads(show(zebram, text, "--json").stdout)
    assert {each["pattern"] for each in report["flips"]} == {pattern}
    assert report["flips"][0]["suspects"] == ["one", "other"] and report["hammering"] == []
    assert ("cannot tell" in show(zebram, text).stdout) == (pattern == "hammering")


@pytest.mark.parametrize(("stride", "wrong"), [(1 << 18, True), (1 << 12, False)])
def test_far_flips_in_several_rows_mean_a_wrong_map(zebram, stride, wrong):
    text = show(zebram, record(*(flip(n * stride) for n in range(3)))).stdout
    assert ("WRONG MAP" in text, "the fence or the map is wrong" in text) == (wrong, not wrong)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not a record"),
        ("[1]", "not a record"),
        (record(flip(1))[:-20], "not a record"),
        (record(flip(-1)), "not a record"),
        (record(flip(1, source="cosmic")), "not a record"),
        (record(flip(1, *"123456789")), "not a record"),
        (record(7), "not a record"),
        (record(version=2), "later release"),
    ],
    ids=range(8),
)
def test_a_bad_record_is_explained(zebram, text, message):
    assert message in show(zebram, text, status=2).stderr


@pytest.mark.parametrize(
    "words", ["--json --svg", "--scan --record x", "watch --cpu-percent 0", "clear all"]
)
def test_bad_usage_is_explained(zebram, words):
    assert "; " in zebram("flips", *words.split(), status=2).stderr


VIRSH = """#!/bin/sh
case $* in
*list*) printf 'uuid-1\\nuuid-2\\n' ;;
*domname*uuid-1) echo other ;;
*domname*uuid-2) cat "$(dirname "$0")/name" ;;
*) printf '%s\\n' "$@" ;;
esac
"""


def respond(folder, example, *arguments):
    """Returns the exit status, and the arguments of the command that the example ends with."""
    (folder / "name").write_text(NAME)
    for program, text in {"virsh": VIRSH, "zebram": "#!/bin/sh\nprintf '%s\\n' \"$@\""}.items():
        (folder / program).write_text(text)
        (folder / program).chmod(0o755)
    path = {"PATH": f"{folder}:{os.defpath}"}
    command = [ROOT / "dist" / example, *arguments]
    done = subprocess.run(command, env=path, capture_output=True, text=True)
    return done.returncode, done.stdout.splitlines()


def test_the_examples_act_on_the_suspect_alone(tmp_path):
    assert respond(tmp_path, "pause-suspect", "hammering", NAME) == (0, ["suspend", "uuid-2"])
    assert respond(tmp_path, "pause-suspect", "hammering", "gone") == (1, [])
    throttle = ["throttle", "on", "--best-effort", f"--vm={NAME}"]
    assert respond(tmp_path, "throttle-suspect", "hammering", NAME) == (0, throttle)
    for example in ("pause-suspect", "throttle-suspect"):
        assert respond(tmp_path, example, "wrong-map") == (0, [])
