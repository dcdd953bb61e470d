"""`Calls` on Linux, macOS and FreeBSD."""

import ctypes
import fcntl
import os
import re
import selectors
import shlex
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from fioscope.bench.system.access import LocalAccess

_PLAIN_PATH = re.compile(r"/[\w ./+@=,:-]{0,200}[\w.+-]")
_PR_SET_PDEATHSIG = 1


class PosixCalls:
    access = LocalAccess()
    access_advice = "Run with sudo"

    @property
    def stop_signals(self) -> Sequence[signal.Signals]:
        # nohup asks for a run to go on when its terminal closes.
        hang_up = [] if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN else [signal.SIGHUP]
        return [signal.SIGINT, signal.SIGTERM, signal.SIGQUIT, *hang_up]

    def absolute(self, path: str) -> str:
        return str(Path(path).absolute())

    def open(self, path: str | Path, flags: int, mode: int = 0o600, *, follows_links: bool = True) -> int:
        return os.open(path, flags if follows_links else flags | os.O_NOFOLLOW, mode)

    def open_to_hold(self, path: str, flags: int, *, follows_links: bool = True) -> int:
        return self.open(path, flags, follows_links=follows_links)

    def try_lock(self, descriptor: int, is_shared: bool) -> None:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if is_shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)

    def empty(self, descriptor: int, size: int, allocate: bool) -> None:
        os.ftruncate(descriptor, 0)
        os.ftruncate(descriptor, size)
        if allocate and sys.platform == "linux":  # not posix_fallocate, which writes where it cannot allocate
            library = ctypes.CDLL(None)
            fallocate = getattr(library, "fallocate64", None) or library.fallocate
            fallocate(descriptor, 0, ctypes.c_int64(0), ctypes.c_int64(size))

    def sync(self, path: Path) -> None:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        except OSError:
            if not path.is_dir():  # some file systems cannot sync a folder
                raise
        finally:
            os.close(descriptor)

    def space(self, folder: str) -> tuple[int, int] | None:
        found = os.statvfs(folder)
        return (found.f_bavail * found.f_frsize, found.f_blocks * found.f_frsize) if found.f_blocks else None

    def plain_name(self, path: str) -> str | None:
        return path if _PLAIN_PATH.fullmatch(path) else None

    def start_fio(
        self,
        command: Sequence[str],
        folder: Path,
        stdin: int,
        descriptors: Sequence[int],
        parting_signal: str,
        environment: Mapping[str, str],
    ) -> subprocess.Popen[bytes]:
        lists = {name: ":".join(filter(None, (os.getenv(name), entry))) for name, entry in environment.items()}
        return subprocess.Popen(
            command,
            cwd=folder,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={**os.environ, **lists, "LC_ALL": "C"},
            pass_fds=descriptors,
            start_new_session=True,  # Ctrl-C is ours to pass on, once
            preexec_fn=_ending_with_us(signal.Signals[parting_signal]),
        )

    def kill(self, process: subprocess.Popen[bytes]) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)

    def pipe_selector(self) -> selectors.BaseSelector:
        return selectors.DefaultSelector()

    def command_line(self, words: Sequence[str]) -> str:
        return shlex.join(words)


def _ending_with_us(by: signal.Signals) -> Callable[[], None] | None:
    """Elsewhere than on Linux, fio ends by SIGPIPE at its next status dump."""
    if sys.platform != "linux":
        return None
    prctl, parent = ctypes.CDLL(None).prctl, os.getpid()

    def in_child() -> None:
        prctl(_PR_SET_PDEATHSIG, by)
        if os.getppid() != parent:
            os._exit(1)

    return in_child
