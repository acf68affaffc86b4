# SPDX-License-Identifier: GPL-2.0-or-later
"""What DKMS has built in a chroot, and a way to spare another machine the compiling."""

import lzma

HOST_MODULES = {"zebram", "zebram-adxl", "zebram-node", "zebram-prefetch", "zebram-registers"}


def module_files(root, release):
    folder = root / f"usr/lib/modules/{release}/updates/dkms"
    return {path.name.split(".")[0]: path for path in folder.glob("*.ko*")}


def modules(root, release):
    return set(module_files(root, release))


def built_by(name, command):
    """The file that has DKMS run `command` for a module, in place of make."""
    return {f"/etc/dkms/{name}.conf": f'MAKE[0]="{command}"\nCLEAN="true"\n'}


def prebuilt(root, release):
    """Files that make DKMS copy the modules that it has compiled in `root`.

    An emulated CPU takes minutes over each. DKMS still adds, signs, installs and removes them.
    """
    files = {}
    for name, path in module_files(root, release).items():
        copy, content = f"/var/cache/prebuilt/{name}.ko", path.read_bytes()
        files[copy] = lzma.decompress(content) if path.suffix == ".xz" else content
        files |= built_by(name, f"cp {copy} .")
    return files
