"""fio on macOS."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from fioscope.bench.job.job import Options, Section
from fioscope.bench.system.access import said
from fioscope.bench.system.differences import Circumstances, Dialect
from fioscope.model.doubts import Doubt
from fioscope.model.errors import UnsafeError
from fioscope.readers.fio.options import is_on, mode_of, whole_number

_FIRST_WITH_FULL_FSYNC = (3, 30)
_FIRST_DROPPING_THE_CACHE = (3, 42)
_DISK = re.compile(r"/dev/r?disk\d")
_CACHED = Doubt(
    "cache",
    "On macOS, fio before 3.42 cannot drop a file from the cache, so RAM may have answered instead of the drive.",
    "Use a newer fio, or a --size of twice the RAM.",
)
_NOT_FLUSHED = Doubt(
    "no-flush",
    "On macOS these syncs do not flush the drive, so its cache may have answered them.",
    "Use --set fsync=1, with fio 3.30 or later.",
)


class MacDialect(Dialect):
    tries_engines = False
    single_io_engine = None
    huge_page_variables = ()
    only_fsync_flushes = True

    def engines(self, is_direct: bool) -> tuple[str, ...]:
        return ("posixaio",)

    def check_target(self, path: str) -> None:
        if self.system and _DISK.match(self.system.real_path(path)):
            raise UnsafeError(
                f"{path} is a drive. On macOS those are neither read nor written, since fioscope cannot tell who else "
                "uses them. Name a directory on it, as under /Volumes, or a file."
            )

    def doubts(self, sections: Sequence[Section], given: Circumstances) -> Iterator[Doubt]:
        release = given.fio_release or _FIRST_DROPPING_THE_CACHE
        for _, options in sections:
            mode = mode_of(options.get("rw", "read"))
            if "write" not in mode and given.fits_in_memory and release < _FIRST_DROPPING_THE_CACHE:
                yield _CACHED
            is_flushed = is_on(options, "fsync") and release >= _FIRST_WITH_FULL_FSYNC
            if "read" not in mode and _syncs(options) and not is_flushed:
                yield _NOT_FLUSHED
        # The jobs are threads, so the limit is for all of them together.
        queued = [each for each in sections if each.options.get("ioengine") == "posixaio"]
        depth = sum((whole_number(each.options.get("iodepth", "1")) or 1) * each.jobs for each in queued)
        if self._most_requests and depth > self._most_requests:
            yield Doubt(
                "depth-not-reached",
                f"macOS allows {self._most_requests} requests at a time, and the job asks for {depth}.",
                "Raise kern.aioprocmax with sysctl, or use more jobs of the psync engine.",
            )

    @cached_property
    def _most_requests(self) -> int | None:
        return whole_number((self.system and said(self.system, "sysctl", "-n", "kern.aioprocmax")) or "")


def _syncs(options: Options) -> bool:
    return is_on(options, "fsync") or is_on(options, "fdatasync") or options.get("sync", "0") not in ("0", "none")
