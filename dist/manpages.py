#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Run by "meson install": writes each installed program's manual page from its --help.

Usage: manpages.py VERSION MANDIR BINDIR SBINDIR
"""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

# What each program is, and its page in the manual.
PROGRAMS = {
    "zebram": ("protect KVM guests and processes from Rowhammer", "operators.md"),
    "zebram-bench": ("measure the ZebRAM swap store", "reference/store.md"),
    "zebram-lab": ("Rowhammer experiments on an emulated host", "lab.md"),
    "zebram-swap": ("swap to a guest's guard rows", "guest.md"),
    "zebram-swapd": ("serve guard rows as an NBD disk", "swapd.md"),
}


def help_of(program: Path, *words: str) -> str:
    environment = {**os.environ, "LC_ALL": "C.UTF-8", "COLUMNS": "78"}
    command = [str(program), *words, "--help"]
    return subprocess.check_output(command, env=environment, encoding="utf-8").strip()


def verbatim(text: str) -> str:
    escaped = text.replace("\\", r"\e").replace("-", r"\-").replace("…", "...")
    return ".nf\n" + re.sub(r"(?m)^([.'])", r"\\&\1", escaped) + "\n.fi"


def commands(program: Path, overview: str) -> Iterator[str]:
    for name in re.findall(r"(?m)^ {2,4}([a-z]+(?: [a-z]+)?)  ", overview):
        if (text := help_of(program, *name.split())) != overview:
            yield f".SS {name}"
            yield verbatim(re.sub(r"(?s)Help Options:.*?\n\n|\n+Commands:.*", "", text))


def page(program: Path, section: int, version: str) -> Iterator[str]:
    summary, guide = PROGRAMS[program.name]
    overview = help_of(program)
    yield f'.TH {program.name.upper()} {section} "" "ZebRAM {version}"'
    yield f".SH NAME\n{program.name} \\- {summary}"
    yield f".SH SYNOPSIS\n{verbatim(overview)}"
    if details := list(commands(program, overview)):
        yield ".SH COMMANDS"
        yield from details
    yield ".SH EXIT STATUS\n0 for success, 1 if the answer is no, 2 for bad usage or input."
    yield f".SH SEE ALSO\n.I {guide}\nin ZebRAM's manual, under\n.IR /usr/share/doc ."


def main(version: str, mandir: str, bindir: str, sbindir: str) -> None:
    prefix = Path(os.environ["MESON_INSTALL_DESTDIR_PREFIX"])
    for section, folder in (1, bindir), (8, sbindir):
        for name in PROGRAMS:
            if (program := prefix / folder / name).exists():
                target = prefix / mandir / f"man{section}" / f"{name}.{section}"
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_text("\n".join(page(program, section, version)) + "\n", "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
