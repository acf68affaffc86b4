# SPDX-License-Identifier: GPL-2.0-or-later
"""What this machine's apt knows: its Debian sources, its proxies, its packages."""

import platform
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .tools import LabError, call

_KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"

# The latest software that Debian offers to the users of its stable release comes from these.
STABLE = "trixie"
BACKPORTS = f"{STABLE}-backports"


def suite() -> str:
    return platform.freedesktop_os_release().get("VERSION_CODENAME", "stable")


def debian_sources() -> list[str]:
    """The sources.list lines of this machine that Debian itself publishes for its release."""
    fields = "$(ORIGIN)|$(CODENAME)|$(COMPONENT)|$(REPO_URI) $(RELEASE)"
    targets = call("apt-get", "indextargets", "--format", fields, "Identifier: Packages")
    wanted = re.compile(rf"^Debian\|{suite()}(?:-security|-updates)?\|main\|(.*)$", re.MULTILINE)
    lines = {f"deb [signed-by={_KEYRING}] {place} main" for place in wanted.findall(targets)}
    if not lines:
        raise LabError(f"apt lists no Debian source for {suite()}; run 'apt-get update'")
    return sorted(lines)


def network_settings() -> str:
    """Proxies and the like, in the syntax of apt.conf."""
    logins = 'Dir::Etc::netrc "/etc/apt/auth.conf";\nDir::Etc::netrcparts "/etc/apt/auth.conf.d";\n'
    keys = ("http", "https", "Retries", "Check-Valid-Until", "ForceIPv4")
    return logins + call("apt-config", "dump", "--no-empty", *(f"Acquire::{key}" for key in keys))


class Archive:
    """The packages that apt finds with some options, or else with this machine's own settings."""

    def __init__(self, *options: str) -> None:
        self._options = options

    def newest(self, pattern: str) -> str | None:
        """Of the packages whose names match `pattern`, the one with the highest numbers in it."""
        known = call("apt-cache", *self._options, "pkgnames")
        return max(re.findall(rf"^({pattern})$", known, re.MULTILINE), key=_numbers, default=None)

    def dependencies(self, package: str) -> list[str]:
        return re.findall(r"Depends: (\S+)", call("apt-cache", *self._options, "depends", package))

    def unpack(self, packages: list[str], folder: Path) -> None:
        """Download packages and unpack them into `folder`, installing nothing."""
        with tempfile.TemporaryDirectory(dir=folder) as downloads:
            call("apt-get", *self._options, "download", *packages, cwd=Path(downloads))
            for archive in sorted(Path(downloads).glob("*.deb")):
                call("dpkg", "-x", archive, folder)


def _numbers(name: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", name.removesuffix("-amd64"))]


def unpack(packages: list[str], folder: Path) -> None:
    Archive().unpack(packages, folder)


def mirror_sources(*suites: str) -> list[str]:
    """The sources.list lines for other suites, at the mirror that this machine uses."""
    own = [line.split() for line in debian_sources()]
    mirror = next((uri for *_, uri, name, _ in own if not name.endswith("-security")), None)
    if not mirror:
        raise LabError("apt lists only Debian's security archive; add a mirror to its sources")
    return [f"deb [signed-by={_KEYRING}] {mirror} {name} main" for name in suites]


@contextmanager
def other_suites(*suites: str) -> Iterator[Archive]:
    """Other suites of Debian, through lists of our own. This machine's apt stays as it is."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "partial").mkdir()
        Path(scratch, "etc").mkdir()
        Path(scratch, "etc/sources.list").write_text("\n".join(mirror_sources(*suites)))
        settings = {
            "Dir::Etc::sourcelist": f"{scratch}/etc/sources.list",
            "Dir::Etc::sourceparts": "-",
            "Dir::Etc::preferences": "-",
            "Dir::Etc::preferencesparts": "-",
            "Dir::State::lists": scratch,
            "Dir::State::status": "/dev/null",
            "Dir::Cache": f"{scratch}/etc",
            "Dir::Cache::pkgcache": "pkgcache.bin",
            "APT::Default-Release": "",
            "Acquire::Languages": "none",
            "Acquire::IndexTargets::deb::DEP-11::DefaultEnabled": "false",
        }
        # The machine's hooks would rebuild its own databases from our lists.
        hooks = ("Pre-Invoke", "Post-Invoke", "Post-Invoke-Success")
        lines = [f'{key} "{value}";' for key, value in settings.items()]
        lines += [f"#clear APT::Update::{hook};" for hook in hooks]
        Path(scratch, "etc/apt.conf").write_text("\n".join(lines) + "\n")
        options = ("-c", f"{scratch}/etc/apt.conf")
        call("apt-get", *options, "--error-on=any", "update")
        yield Archive(*options)
