"""The fio program of one system."""

import sys
from functools import cache, cached_property

from fioscope.bench.job.known_options import NETWORK_ENGINES, PLAIN_ENGINES, SPECIAL_ENGINES
from fioscope.bench.system.access import SystemAccess, said
from fioscope.model.errors import UsageError, did_you_mean
from fioscope.readers.fio.report import release

_INSTALL_COMMANDS = {
    "apt-get": "sudo apt-get install fio",
    "dnf": "sudo dnf install fio",
    "yum": "sudo yum install fio",
    "zypper": "sudo zypper install fio",
    "pacman": "sudo pacman -S fio",
    "apk": "sudo apk add fio",
    "brew": "brew install fio",
    "pkg": "sudo pkg install fio",
    "fio.msi": "the .msi of a release on fio's GitHub page, and then open a new console",
}
_MANAGER_OF_SYSTEM = {
    "debian": "apt-get", "ubuntu": "apt-get", "fedora": "dnf", "rhel": "dnf", "suse": "zypper",
    "arch": "pacman", "alpine": "apk", "darwin": "brew", "freebsd": "pkg", "win32": "fio.msi",
}  # fmt: skip
_TRIAL = ("--readonly", "--thread", "--name=probe", "--filename=/dev/zero", "--invalidate=0")
FIXED_BUFFERS = {"fixedbufs": "1", "registerfiles": "1"}
"""With these, io_uring looks up buffers and files once, and not for each I/O."""


class Fio:
    def __init__(self, system: SystemAccess) -> None:
        self.system = system
        self.path = system.which("fio")
        self.has_engine = cache(self._try_engine)

    def require(self) -> str:
        if self.path is None:
            raise UsageError(
                f"fio is not installed, and `fioscope run` needs it. Install it with: {self._install_command()}"
            )
        if (release(self.version) or (0, 0)) < (3, 0):
            raise UsageError(
                f"{self.path} is {self.version or 'not the I/O tester'}; fio 3 is needed: {self._install_command()}"
            )
        return self.path

    @cached_property
    def version(self) -> str | None:
        answer = self._ask("--version")
        return answer if answer and answer.startswith("fio-") else None

    def check_engine(self, name: str) -> None:
        """A name that fio does not know would be loaded as a library, so catch a mistyped one here."""
        is_library = any(mark in name for mark in ("/", ".", ":"))
        if (
            is_library
            or name in SPECIAL_ENGINES - NETWORK_ENGINES
            or not self._listed_engines
            or name in self._listed_engines
        ):
            return
        if name in NETWORK_ENGINES:
            raise UsageError(
                f"This fio was built without the {name} engine; Debian's and Fedora's (fio-engine-{name}) have it."
            )
        usable = sorted(PLAIN_ENGINES.intersection(self._listed_engines))
        raise UsageError(f"fio has no engine {name!r}.{did_you_mean(name, usable)} It has {', '.join(usable)}.")

    def lists_engine(self, name: str) -> bool:
        return self.path is None or name in self._listed_engines

    @cached_property
    def _listed_engines(self) -> list[str]:
        return (self._ask("--enghelp") or "").partition(":")[2].split()

    def _try_engine(self, name: str) -> bool:
        """Tried for real, since containers and hardened kernels forbid engines that fio lists."""
        if self.path is None:  # a dry run shows the first choice
            return True
        return self._ask(*_TRIAL, "--size=4k", f"--ioengine={name}") is not None

    @cached_property
    def can_fix_buffers(self) -> bool:
        """They are locked in memory, which few but root may do. This tries as much as the heaviest added load takes."""
        buffers = ("--size=1m", "--bs=1m", "--iodepth=64", "--ioengine=io_uring")
        return self._ask(*_TRIAL, *buffers, *(f"--{key}={value}" for key, value in FIXED_BUFFERS.items())) is not None

    def _ask(self, *arguments: str) -> str | None:
        return said(self.system, self.path, *arguments) if self.path else None

    def _install_command(self) -> str:
        lines = (self.system.read("/etc/os-release") or "").split("\n")
        names = " ".join([sys.platform, *(line for line in lines if line.startswith("ID"))])
        managers = [
            *filter(self.system.which, _INSTALL_COMMANDS),
            *(manager for name, manager in _MANAGER_OF_SYSTEM.items() if name in names),
        ]
        return _INSTALL_COMMANDS[managers[0]] if managers else "your system's package manager (the package is `fio`)"
