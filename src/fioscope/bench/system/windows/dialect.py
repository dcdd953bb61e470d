"""fio on Windows."""

import ntpath
from collections.abc import Iterator, Sequence
from functools import cached_property

from fioscope.bench.job.job import Options, Section
from fioscope.bench.plan.plan import is_uri
from fioscope.bench.system.access import said
from fioscope.bench.system.differences import Circumstances, Dialect
from fioscope.bench.system.windows.paths import is_meant_as_drive, ordinary
from fioscope.model.doubts import Doubt
from fioscope.model.errors import UnsafeError, UsageError
from fioscope.readers.fio.options import SYNCHRONOUS_ENGINES, is_on

ENGINE = "windowsaio"
_FOREIGN_ENGINES = ("libaio", "io_uring", "posixaio")
_WAY_OUT = "Name a directory on it, like D:\\, or a file."
_WRITE_THROUGH = Doubt(
    "no-flush",
    "On Windows, sync=1 asks for write-through, which a drive may answer from its cache.",
    "To time flushes, use --set fsync=1.",
)


class WindowsDialect(Dialect):
    tries_engines = False
    single_io_engine = None
    huge_page_variables = ()
    why_no_hosts = "From Windows, only this machine is measured. Run fioscope on Linux or in WSL to reach others."

    def engines(self, is_direct: bool) -> tuple[str, ...]:
        return (ENGINE,)

    def check_target(self, path: str) -> None:
        if is_uri(path):
            raise UsageError(f"{path}: on Windows, only directories and files are measured.")
        assert self.system
        # It is not even opened unless it is spelled as a file. A link can still lead to a device.
        whole = ordinary(ntpath.abspath(path))
        if not whole or not ordinary(self.system.real_path(whole)) or self._is_missing_drive(whole):
            raise UnsafeError(
                f"{path} is a drive, a volume or another device, or no name of a file. On Windows those are neither "
                f"read nor written, since fioscope cannot tell who else uses them. {_WAY_OUT}"
            )

    def _is_missing_drive(self, path: str) -> bool:
        return is_meant_as_drive(path) and not (self.system and self.system.status(path))

    def translated(self, options: Options) -> tuple[Options, list[str]]:
        changed, notes, engine = dict(options), [], options.get("ioengine")
        if options.get("sync") == "dsync":
            changed["sync"] = "1"
            notes.append("Windows has no O_DSYNC, so write-through (sync=1) stands in for it.")
        if engine in _FOREIGN_ENGINES:
            changed["ioengine"] = ENGINE
            notes.append(f"Windows has no {engine}, so {ENGINE} stands in for it.")
        elif engine in SYNCHRONOUS_ENGINES and (is_on(options, "direct") or _writes_through(changed)):
            changed |= {"ioengine": ENGINE, "iodepth": "1"}
            notes.append(f"On Windows, {engine} does no direct or synchronous I/O, so {ENGINE} at depth 1 does that.")
        if "write_hist_log" in options and not self._logs_histograms:
            changed = {key: value for key, value in changed.items() if "_hist_" not in key}
            notes.append("This fio was built without zlib, so percentiles over time are not logged.")
        if "read_iolog" in options:  # a colon would part it in two
            changed["read_iolog"] = options["read_iolog"].replace(":", "\\:")
        return changed, notes

    @cached_property
    def _logs_histograms(self) -> bool:
        """Builds for Windows come from many hands."""
        if not self.system or not (fio := self.system.which("fio")):
            return True
        return "to get compression support" not in (said(self.system, fio, "--cmdhelp=log_compression") or "")

    def doubts(self, sections: Sequence[Section], given: Circumstances) -> Iterator[Doubt]:
        for _, options in sections:
            is_flushed = is_on(options, "fsync") or is_on(options, "fdatasync")
            if _writes_through(options) and not is_flushed and not options.get("rw", "read").endswith("read"):
                yield _WRITE_THROUGH


def _writes_through(options: Options) -> bool:
    return options.get("sync", "0") not in ("0", "none")
