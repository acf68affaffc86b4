# SPDX-License-Identifier: GPL-2.0-or-later
"""Debian's stock kernels, unpacked into the cache with their headers."""

import lzma
import os
import re
import shutil
import struct
import subprocess
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from . import apt, debug_kernel
from .cache import cached
from .toolchain import compiler_path, unpack_toolchain
from .tools import LabError, call, find_program

# The name of the latest series in apt.BACKPORTS.
NEWEST = "newest"
DEBUG = f"{debug_kernel.SERIES}-debug"

_OWN_SERIES = ("6.1", "6.12") if apt.suite() == "bookworm" else ("6.12",)
ALL_KERNELS = (*_OWN_SERIES, NEWEST)
# The series that tests and commands use unless they are told another, oldest first.
KERNELS = tuple(os.environ.get("ZEBRAM_LAB_KERNELS", "").split()) or _OWN_SERIES
_LAYOUT = 2  # raise it when the files in a kernel's folder change

# The modules that a machine can load, besides what these depend on.
_MODULES = [
    "arch",
    "block",
    "crypto",
    "lib",
    "mm",
    "virt",
    "drivers/block",
    "drivers/char/hw_random",
    "drivers/char/virtio_console*",
    "drivers/firmware/qemu_fw_cfg*",
    "drivers/md/dm-mod*",
    "drivers/net/tun*",
    "drivers/net/virtio_net*",
    "drivers/vhost",
    "drivers/virt",
    "drivers/virtio",
    "drivers/acpi/button*",
    "fs/autofs",
    "fs/ext4",
    "fs/fuse",
    "fs/overlayfs",
    "net/bridge/bridge*",
]


@dataclass(frozen=True)
class Kernel:
    series: str
    folder: Path

    @property
    def release(self) -> str:
        return (self.folder / "release").read_text()

    @property
    def image(self) -> Path:
        return self.folder / "vmlinuz"

    @property
    def elf(self) -> Path:
        """The same kernel without slow compression, which costs an emulated CPU seconds."""
        return self.modules / "kernel/vmlinux"

    @property
    def headers(self) -> Path:
        return self.folder / f"usr/src/linux-headers-{self.release}"

    @property
    def modules(self) -> Path:
        return self.folder / "lib/modules" / self.release

    @property
    def modules_disk(self) -> Path:
        """A file system that holds the `kernel` folder of `modules`, and so `elf` too."""
        return self.folder / "modules.img"

    def load_order(self, *names: str) -> list[Path]:
        """The files to insert, in order, to get the named modules."""
        options = ("-C", "/dev/null", "-d", self.folder, "-S", self.release, "--show-depends")
        steps = call("modprobe", *options, "-a", *names)
        return [Path(path) for path in dict.fromkeys(re.findall(r"insmod (.*\.ko)", steps))]


def stock_kernel(series: str, bootable: bool = True) -> Kernel:
    """The newest kernel of a series that apt offered when it was first asked for.

    A series can name a flavour, as in "6.12-cloud". One that is not bootable is only good
    for building modules, and is fetched much sooner.
    """
    if series == DEBUG:
        return _debug_kernel()
    version, dash, flavour = map(re.escape, series.partition("-"))
    backported = version == NEWEST
    pattern = rf"linux-image-{'[0-9]+' if backported else version}\.\S*\d{dash}{flavour}-amd64"

    def build(folder: Path) -> None:
        suites = (apt.STABLE, apt.BACKPORTS)
        with apt.other_suites(*suites) if backported else nullcontext(apt.Archive()) as archive:
            package = archive.newest(pattern)
            if not package:
                remedy = "run 'apt-get update', or choose another"
                raise LabError(f"apt offers no Linux {series}; {remedy}")
            (folder / "release").write_text(package.removeprefix("linux-image-"))
            kernel = Kernel(series, folder)
            _unpack_headers(archive, kernel)
            if backported:
                _bring_compiler(archive, kernel)
            if bootable:
                _unpack_image(archive, kernel, package)

    name = f"{'linux' if bootable else 'headers'}-{series}"
    recipe = (apt.suite(), series, _MODULES, _LAYOUT)
    return Kernel(series, cached(name, recipe, build, f"fetching Linux {series}"))


def _debug_kernel() -> Kernel:
    def build(folder: Path) -> None:
        (folder / "release").write_text(debug_kernel.compile_kernel(folder))
        kernel = Kernel(DEBUG, folder)
        (kernel.modules / "build").unlink()
        _pack_modules(kernel)

    recipe = (apt.suite(), debug_kernel.CONFIG.read_text(), _LAYOUT)
    return Kernel(DEBUG, cached(f"linux-{DEBUG}", recipe, build, f"compiling Linux {DEBUG}"))


def _unpack_headers(archive: apt.Archive, kernel: Kernel) -> None:
    package = f"linux-headers-{kernel.release}"
    parts = [p for p in archive.dependencies(package) if re.match("linux-(headers|kbuild)-", p)]
    archive.unpack([package, *parts], kernel.folder)
    makefile = kernel.headers / "Makefile"
    makefile.write_text(makefile.read_text().replace("/usr/src/", f"{kernel.folder}/usr/src/"))
    # Links into /usr/src, of no use here and in the way of the modules.
    shutil.rmtree(kernel.folder / "lib", ignore_errors=True)


def _bring_compiler(archive: apt.Archive, kernel: Kernel) -> None:
    """Make the headers use the compiler that built their kernel."""
    variables = kernel.headers / ".kernelvariables"
    text = variables.read_text()
    found = re.search(r"^CC = .*\b(gcc-\d+)$", text, re.MULTILINE)
    if not found:
        raise LabError(f"{variables}: names no compiler; see docs/support.md on porting")
    unpack_toolchain(archive, found[1], kernel.folder)
    variables.write_text(text.replace(found[0], f"CC = {compiler_path(found[1], kernel.folder)}"))


def _unpack_image(archive: apt.Archive, kernel: Kernel, package: str) -> None:
    unpacked = kernel.folder / "package"
    unpacked.mkdir()
    # Later kernels come in several packages.
    parts = [p for p in archive.dependencies(package) if p.endswith(kernel.release)]
    archive.unpack([package, *parts], unpacked)
    modules = next(unpacked.glob(f"**/lib/modules/{kernel.release}"))
    images = [*unpacked.glob("boot/vmlinuz-*"), *modules.glob("vmlinuz*")]
    next(image for image in images if not image.is_symlink()).rename(kernel.image)
    _keep_modules(modules, kernel.modules)
    kernel.elf.write_bytes(_decompress(kernel.image.read_bytes()))
    shutil.rmtree(unpacked)
    _pack_modules(kernel)


def _pack_modules(kernel: Kernel) -> None:
    call("depmod", "-b", kernel.folder, kernel.release)
    tree = kernel.modules / "kernel"
    options = ("-q", "-t", "ext4", "-O", "^has_journal,^metadata_csum")
    call("mke2fs", *options, "-d", tree, kernel.modules_disk, "256M")


def _keep_modules(source: Path, target: Path) -> None:
    """Copy the modules that _MODULES names and all that they need, uncompressed."""
    shutil.copytree(source, target, ignore=shutil.ignore_patterns("kernel", "build", "source"))
    by_name = {path.name.split(".")[0]: path for path in source.rglob("*.ko*")}
    roots = [root for pattern in _MODULES for root in (source / "kernel").glob(pattern)]
    wanted = [path for root in roots for path in (root, *root.rglob("*.ko*")) if path.is_file()]
    while wanted:
        path = wanted.pop()
        copy = target / str(path.relative_to(source)).removesuffix(".xz")
        if copy.exists():
            continue
        data = lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(data)
        for names in re.findall(rb"\0depends=([\w,-]+)\0", data):
            wanted += [by_name[name] for name in names.decode().split(",")]


def _decompress(bzimage: bytes) -> bytes:
    """The ELF file inside a bzImage; see the kernel's Documentation/arch/x86/boot.rst."""
    offset, length = struct.unpack_from("<II", bzimage, 0x248)
    start = (bzimage[0x1F1] + 1) * 512 + offset
    payload = bzimage[start : start + length - 4]  # the last word is the unpacked size
    if payload.startswith(b"\xfd7zXZ"):
        return lzma.decompress(payload)
    if payload.startswith(b"\x02\x21\x4c\x18"):
        return bzimage  # LZ4, which the kernel undoes in no time
    return subprocess.check_output([find_program("zstd"), "-dc"], input=payload)
