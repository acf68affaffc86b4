# SPDX-License-Identifier: GPL-2.0-or-later
"""The manual's links lead somewhere, and it names every option of 'zebram harden'."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text())


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    for link in re.findall(r"\]\((?!https?:)([^)]*)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link


def test_every_link_and_anchor_exists():
    assert ROOT / "docs/operators.md" in PAGES
    assert [(page.name, link) for page in PAGES for link in broken_links(page)] == []


def test_control_a_missing_page_or_heading_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# A VM's life\n[a](#a-vms-life) [b](page.md#death) [c](gone.md)\n")
    assert list(broken_links(page)) == ["page.md#death", "gone.md"]


def test_every_option_of_harden_is_described(zebram):
    options = re.findall(r"(?m)^  (--[a-z-]+)", zebram("harden", "--help").stdout)
    guide = (ROOT / "docs/harden.md").read_text()
    assert "--policy" in options
    assert [option for option in options if f"`{option}" not in guide] == []
