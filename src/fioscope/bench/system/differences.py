"""All that differs between operating systems, as two interfaces. `native` chooses among them."""

import selectors
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from fioscope.bench.job.job import Options, Section
from fioscope.bench.system.access import LocalAccess, SystemAccess
from fioscope.model.doubts import Doubt


class Calls(Protocol):
    """What this process asks of the system that it runs on. A failure is an OSError."""

    access: LocalAccess
    access_advice: str
    """For a file that this user may not open."""

    @property
    def stop_signals(self) -> Sequence[signal.Signals]:
        """Those that ask a run to stop."""

    def absolute(self, path: str) -> str:
        """With its links left as they are."""

    def open(self, path: str | Path, flags: int, mode: int = 0o600, *, follows_links: bool = True) -> int:
        """For bytes. The file can be removed while it is open."""

    def open_to_hold(self, path: str, flags: int, *, follows_links: bool = True) -> int:
        """A file that fio will measure, and that we neither read nor write."""

    def try_lock(self, descriptor: int, is_shared: bool) -> None:
        """Until it is closed. It hinders no I/O, and fails with BlockingIOError if another has it."""

    def empty(self, descriptor: int, size: int, allocate: bool) -> None:
        """To that length, with nothing written."""

    def sync(self, path: Path) -> None: ...

    def space(self, folder: str) -> tuple[int, int] | None:
        """Free bytes and capacity."""

    def plain_name(self, path: str) -> str | None:
        """One that a job file can hold. None if fio must inherit a descriptor instead."""

    def start_fio(
        self,
        command: Sequence[str],
        folder: Path,
        stdin: int,
        descriptors: Sequence[int],
        parting_signal: str,
        environment: Mapping[str, str],
    ) -> subprocess.Popen[bytes]:
        """Out of reach of Ctrl-C, and ending when we do. After `terminate` it still writes its logs and report."""

    def kill(self, process: subprocess.Popen[bytes]) -> None:
        """With whatever it has started."""

    def pipe_selector(self) -> selectors.BaseSelector: ...

    def command_line(self, words: Sequence[str]) -> str:
        """As the user would type it."""


class Circumstances(NamedTuple):
    """Of a job."""

    fio_release: tuple[int, int] | None
    fits_in_memory: bool


class Dialect:
    """What fio can do on a system, and what its options mean there. This one is that of Linux."""

    tries_engines = True
    """Whether one that fio lists may still be forbidden, and can be tried on /dev/zero."""
    only_fsync_flushes = False
    why_no_hosts: str | None = None
    single_io_engine: str | None = "psync"
    """One system call for each I/O, where libaio takes two."""
    huge_page_variables: tuple[tuple[str, str], ...] = (("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1"),)
    """With them, malloc asks for transparent huge pages. fio's own `iomem` needs pages that root has reserved."""

    def __init__(self, system: SystemAccess | None = None) -> None:
        self.system = system

    def engines(self, is_direct: bool) -> tuple[str, ...]:
        """Those that queue, the best first. libaio is what most published figures use, but it needs direct I/O."""
        return ("libaio", "io_uring", "posixaio") if is_direct else ("io_uring", "posixaio")

    def check_target(self, path: str) -> None:
        """Raises for a kind of target that cannot be checked or measured there."""

    def translated(self, options: Options) -> tuple[Options, list[str]]:
        """The nearest that fio takes there, and what the user should be told of the change."""
        return options, []

    def doubts(self, sections: Sequence[Section], given: Circumstances) -> Iterator[Doubt]:
        return iter(())
