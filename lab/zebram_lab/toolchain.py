# SPDX-License-Identifier: GPL-2.0-or-later
"""The compiler and build tools of a kernel from a later release of Debian than this machine's.

They need that release's C library, so each program is replaced by a script that starts it
with that library's loader. The assembler and the linker are still this machine's.
"""

import shlex
from pathlib import Path

from .apt import Archive

_TRIPLET = "x86_64-linux-gnu"
_LIBRARIES = [
    "libc6",
    "libelf1t64",
    "libgmp10",
    "libisl23",
    "libmpc3",
    "libmpfr6",
    "libzstd1",
    "zlib1g",
]


def unpack_toolchain(archive: Archive, compiler: str, folder: Path) -> None:
    """Add `compiler`, such as "gcc-14", to a folder in which linux-kbuild is unpacked."""
    suffix = f"{compiler.removeprefix('gcc-')}-{_TRIPLET.replace('_', '-')}"
    archive.unpack([f"gcc-{suffix}", f"cpp-{suffix}", *_LIBRARIES], folder)
    patterns = (f"bin/{_TRIPLET}-{compiler}", "libexec/gcc/*/*/cc1", "lib/linux-kbuild-*/**/*")
    for path in [path for pattern in patterns for path in folder.glob(f"usr/{pattern}")]:
        if path.is_file() and not path.is_symlink() and _is_program(path):
            _start_through_loader(path, folder / "usr/lib" / _TRIPLET)


def compiler_path(compiler: str, folder: Path) -> Path:
    return folder / f"usr/bin/{_TRIPLET}-{compiler}"


def _is_program(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def _start_through_loader(program: Path, libraries: Path) -> None:
    real = program.rename(f"{program}.elf")
    loader = shlex.join([f"{libraries}/ld-linux-x86-64.so.2", "--library-path", str(libraries)])
    # Programs find their helpers by their own name.
    program.write_text(f'#!/bin/sh\nexec {loader} --argv0 "$0" {shlex.quote(str(real))} "$@"\n')
    program.chmod(0o755)
