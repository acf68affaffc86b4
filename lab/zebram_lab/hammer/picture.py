# SPDX-License-Identifier: GPL-2.0-or-later
"""Flips drawn over the host's rows, in the order of their addresses."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from xml.sax.saxutils import escape

from .matrix import Run

_WIDTH = 72  # rows
_LETTERS = {"safe": "S", "guard": "g", "fence": ".", "other_vm": "V", "host": "H", "table": "T"}
_COLOURS = {
    "safe": "#4477aa",
    "guard": "#cceeff",
    "fence": "#eeeeee",
    "other_vm": "#ccbb44",
    "host": "#888888",
    "table": "#228833",
}
_FLIP = "#cc0033"
_LABEL, _WHOLE, _CELL, _LINE = 170, 600, 7, 30  # pixels


def close_up(run: Run) -> range:
    """The stretch of rows whose flips hit the most kinds of owner, and then the most rows."""

    def interest(rows: range) -> tuple[int, int]:
        hit = [row for row in flipped if row in rows]
        return len({run.row_owners[row] for row in hit}), len(hit)

    flipped = sorted(set(run.flipped_rows))
    last = max(0, len(run.row_owners) - _WIDTH)
    starts = (min(max(0, row - _WIDTH // 4), last) for row in flipped or [0])
    stretches = (range(start, min(start + _WIDTH, len(run.row_owners))) for start in starts)
    return max(stretches, key=interest)


def as_text(runs: Sequence[Run]) -> str:
    """For each protection, its first run with flips and its last."""
    key = ", ".join(f"{letter} {owner}" for owner, letter in _LETTERS.items())
    lines = [f"A letter is a row ({key}); ^ marks flips."]
    for _, group in groupby((run for run in runs if run.flipped_rows), lambda run: run.protection):
        first, *others = group
        for run in (first, *others[-1:]):
            rows = close_up(run)
            letters = "".join(_LETTERS[run.row_owners[row]] for row in rows)
            marks = "".join("^" if row in run.flipped_rows else " " for row in rows)
            lines += [f"{_title(run):25}{letters}", f"{f'  from row {rows.start}':25}{marks}"]
    return "\n".join(line.rstrip() for line in lines)


def as_svg(runs: Sequence[Run]) -> str:
    """For each run, all of RAM and a close-up."""
    zoom = _LABEL + _WHOLE + 20
    size = f'width="{zoom + _WIDTH * _CELL + 10}" height="{_LINE * (len(runs) + 2)}"'
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif">']
    parts.append('<rect width="100%" height="100%" fill="white"/>')
    for i, (name, colour) in enumerate({**_COLOURS, "flips (emulated)": _FLIP}.items()):
        parts += [_box(_LABEL + 100 * i, 8, 12, 12, colour), _text(_LABEL + 100 * i + 16, 19, name)]
    for i, run in enumerate(runs, 1):
        y, everything = _LINE * i + 10, range(len(run.row_owners))
        parts.append(_text(5, y + 18, _title(run)))
        parts += _strip(run, everything, _LABEL, y, _WHOLE / len(everything))
        if run.flipped_rows:
            parts += _strip(run, close_up(run), zoom, y, _CELL)
    return "\n".join([*parts, "</svg>\n"])


def _strip(run: Run, rows: range, x: float, y: float, scale: float) -> Iterator[str]:
    left = x
    for owner, same in groupby(run.row_owners[row] for row in rows):
        width = len(list(same)) * scale
        yield _box(left, y + 6, width, 16, _COLOURS[owner])
        left += width
    for row in sorted(set(run.flipped_rows)):
        if row in rows:
            yield _box(x + (row - rows.start) * scale, y, max(scale, 1), 12, _FLIP)


def _title(run: Run) -> str:
    return f"{run.protection.name} {run.pattern}"


def _box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.2f}" y="{y}" width="{width:.2f}" height="{height}" fill="{colour}"/>'


def _text(x: float, y: float, text: str) -> str:
    return f'<text x="{x}" y="{y}" font-size="12">{escape(text)}</text>'
