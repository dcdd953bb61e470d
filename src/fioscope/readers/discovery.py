"""Searches paths, and tells by content what each file is."""

import os
import posixpath
import re
import stat
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from fioscope.model.errors import UnreadableError, UsageError
from fioscope.model.logs import LogKind, Source
from fioscope.model.point import Point, Problem
from fioscope.model.units import format_size
from fioscope.readers import limits
from fioscope.readers.fio.log_names import LogName, parse_log_name
from fioscope.readers.fio.output import FioOutput, read_json
from fioscope.readers.registry import FIO, is_recognised, read_text
from fioscope.readers.results.manifest import MANIFEST_NAME, PROGRESS_NAME, Manifest, is_manifest, parse_manifest
from fioscope.readers.results.monitor_file import MONITOR_NAME
from fioscope.readers.sources.files import FileSource, MemorySource, head_of, opened
from fioscope.readers.sources.gzip_index import GzipSource
from fioscope.readers.sources.text import decode, has_two_widths
from fioscope.readers.unread_tools import why_unread

STDERR_SUFFIX = ".stderr"
STANDARD_INPUT = "stdin"

_BLOCK_BYTES = 1 << 21
_HEAD_BYTES = 64 * 1024
_JOB_FILES = ("job.fio", "plan.toml")
_OWN_PAGE = re.compile(rb'<!doctype html>\r?\n(?:<.*\n){1,8}<meta name="command" ')
_LOG_ROW = re.compile(r"^ {0,8}\d+, \d+, (?:\d+, )?[012], \d+(?:, \w+){0,3}$", re.MULTILINE)
_HISTOGRAM_ROW = re.compile(r"^\d+, [012], \d+(?:, \d+){19}", re.MULTILINE)
_TWO_WIDTHS = (
    "part of it is UTF-16 and part 8-bit text, as PowerShell's >> makes it, so runs are missing; "
    "save each run to a file of its own"
)
_DIGITS = re.compile(r"(\d{1,18})")


class FoundLog(NamedTuple):
    source: Source
    name: LogName


@dataclass
class Scan:
    """What a search has found so far."""

    unnamed_log_kind: LogKind | None = None
    needs_logs: bool = True
    """Otherwise only the reports of a result folder are looked at, which halves the cost of a long history."""
    outputs: dict[str, list[FioOutput]] = field(default_factory=dict)
    tools: dict[str, list[tuple[str, Point]]] = field(default_factory=dict)
    """The points of other tools, each with the name of its run."""
    stderr: dict[str, str] = field(default_factory=dict)
    logs: list[FoundLog] = field(default_factory=list)
    progress: dict[str, Source] = field(default_factory=dict)
    job_files: list[Source] = field(default_factory=list)
    manifests: dict[str, Manifest] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    others: list[str] = field(default_factory=list)
    has_archives: bool = False

    def take(self, source: Source, named: bool = False, in_archive: bool = False) -> None:
        """A file that was not named on the command line may be anything, and is no problem if it is not fio's."""
        try:
            self._take(source, named, in_archive)
        except UnreadableError as error:
            self.problems.append(Problem(source.name, str(error)))

    def _take(self, source: Source, named: bool, in_archive: bool) -> None:
        file_name = source.name.rpartition("/")[2]
        log_name = parse_log_name(file_name)
        is_gzip = isinstance(source, GzipSource)
        if log_name and (log_name.job_number is not None or not source.size or ".fz" in file_name):
            packed = file_name.endswith(".gz") and not is_gzip
            self.logs.append(FoundLog(GzipSource(source) if packed else source, log_name))
            return
        if file_name in _JOB_FILES and not named and source.size < _HEAD_BYTES:
            self.job_files.append(source)
            # Our own hold no result, and asking every reader would take a third of the time for a result folder.
            if self._is_in_a_run(source.name, 3 if file_name == "job.fio" else 1):
                return
        head = head_of(source, _HEAD_BYTES)
        if _OWN_PAGE.match(head):
            if named:
                raise UnreadableError("it is a page that fioscope made; name the results that it was made from")
        elif head.startswith(b"\x1f\x8b") and not is_gzip:
            self._take(GzipSource(source), named, in_archive)
        elif head[257:262] == b"ustar" or (head.startswith(b"PK\x03\x04") and (named or file_name.endswith(".zip"))):
            self._take_archive(source, head.startswith(b"PK"), named, in_archive)
        elif file_name == MANIFEST_NAME and is_manifest(head):
            self.manifests[posixpath.dirname(source.name)] = parse_manifest(_whole(source, head))
        elif (file_name == PROGRESS_NAME and head.startswith(b"time_ms,read_ios")) or (
            file_name == MONITOR_NAME and head.startswith(b"time_ms,clock_ms")
        ):
            self.progress[source.name] = source
        elif file_name.endswith(STDERR_SUFFIX) and not named:
            self.stderr[source.name.removesuffix(STDERR_SUFFIX)] = decode(head)
        elif head.startswith(b"{") and b'"fio version"' in head and (output := read_json(_whole(source, head))):
            self.outputs[source.name] = [output]
        else:
            self._take_text(source, head, log_name, named)

    def unneeded_endings(self, folder: str) -> tuple[str, ...]:
        """Of the names of files in that folder which need not be looked at."""
        return (".log", ".fio", ".csv") if not self.needs_logs and self._is_in_a_run(folder, 2) else ()

    def _is_in_a_run(self, name: str, depth: int) -> bool:
        return "/".join(name.split("/")[:-depth]) in self.manifests

    def _take_archive(self, source: Source, is_zip: bool, named: bool, in_archive: bool) -> None:
        from fioscope.readers.sources.archives import tar_members, zip_members

        if in_archive:
            raise UnreadableError("it is an archive inside an archive; unpack the outer one to read it")
        if source.size > limits.UNNAMED_ARCHIVE_BYTES and not named:
            raise UnreadableError("it is a large archive and was not opened; name it to have it read")
        self.has_archives = True
        for member in zip_members(source) if is_zip else tar_members(source):
            if not member.name.endswith(self.unneeded_endings(posixpath.dirname(member.name))):
                self.take(member, in_archive=True)

    def _take_text(self, source: Source, head: bytes, log_name: LogName | None, named: bool) -> None:
        text = decode(head)
        is_json = source.name.removesuffix(".gz").endswith(".json")
        if log_name and (_LOG_ROW.search(text) or not FIO.recognises(text)):
            self.logs.append(FoundLog(source, log_name))
        elif _is_log(text) and not FIO.recognises(text):
            self._take_unnamed_log(source, text)
        elif _is_known(source, head, text, named) and self._take_output(source, head, text):
            return
        elif not text.strip("\0 \t\n") and (named or is_json):
            raise UnreadableError("the file holds only zeros or blanks" if text else "the file is empty")
        elif reason := why_unread(text):
            raise UnreadableError(reason)
        elif named and self.unnamed_log_kind:
            self._take_unnamed_log(source, text)
        elif named and re.search(r"^\s*DDT[- ]", text, re.MULTILINE):
            raise UnreadableError("it is a deduplication table; `fioscope zfs dedup` reads that")
        elif named or (is_json and text.lstrip()[:1] not in "{["):
            raise UnreadableError(
                f"it is not fio output, nor that of another tool that is read; it begins {text.strip()[:60]!r}"
            )
        else:
            self.others.append(source.name)

    def _take_output(self, source: Source, head: bytes, text: str) -> bool:
        """False if it holds none after all."""
        data = _whole(source, head)
        outputs, points, faults = read_text(source, text if data is head else decode(data))
        if (outputs or points) and (reason := why_unread(text)):
            faults.append(f"part of {reason}")
        if has_two_widths(data):
            faults = [_TWO_WIDTHS]
            outputs = [output._replace(complaints=[]) for output in outputs if output.reports]
        if outputs:
            self.outputs[source.name] = outputs
        if points:
            self.tools[source.name] = points
        self.problems += [Problem(source.name, fault) for fault in dict.fromkeys(faults)]
        return bool(outputs or points or faults)

    def _take_unnamed_log(self, source: Source, text: str) -> None:
        kind = "clat_hist" if _HISTOGRAM_ROW.match(text) else self.unnamed_log_kind
        if kind is None:
            raise UnreadableError(
                "it looks like a fio log, but its name does not say of what; give --log-kind, "
                "or name it as fio does, like x_iops.1.log"
            )
        self.logs.append(FoundLog(source, LogName(source.name.rpartition("/")[2], kind, None, None)))


def _is_log(text: str) -> bool:
    return len(_LOG_ROW.findall(text[:2048])) > text.count("\n", 0, 2048) // 2 or bool(_HISTOGRAM_ROW.match(text))


def _is_known(source: Source, data: bytes, head: str, named: bool) -> bool:
    if named and has_two_widths(data):
        return True
    if "\0" in head:  # a binary file, or fio's output that a crash has left with a tail of zeros
        return FIO.recognises(head)
    if is_recognised(head):
        return True
    if len(data) < _HEAD_BYTES:
        return False
    return (named and source.size <= limits.SEARCHED_BYTES * 4) or FIO.recognises(_further(source, named))


def _further(source: Source, named: bool) -> str:
    """More of a long text, in case fio's output follows a lot of something else."""
    with opened(source) as stream:
        return decode(stream.read(limits.SEARCHED_BYTES * (64 if named else 1)))


def _whole(source: Source, head: bytes) -> bytes:
    if len(head) < _HEAD_BYTES:
        return head
    if source.size > limits.REPORT_BYTES:
        raise _too_large(format_size(limits.REPORT_BYTES))
    blocks, size, counts = [], 0, dict.fromkeys(limits.REPORT_PARTS, 0)
    with opened(source) as stream:
        while block := stream.read(_BLOCK_BYTES):
            blocks.append(block)
            if (size := size + len(block)) > limits.REPORT_BYTES:
                raise _too_large(format_size(limits.REPORT_BYTES))
            if size == len(block) < _BLOCK_BYTES:  # too small to pass a limit
                continue
            for name, (marks, most) in limits.REPORT_PARTS.items():
                counts[name] += sum(map(block.count, marks))
                if counts[name] > most:
                    raise _too_large(f"{most:,} {name}")
    return b"".join(blocks)


def _too_large(limit: str) -> UnreadableError:
    return UnreadableError(
        f"it is larger than the limit of {limit} for a report; if it holds status dumps, keep only the last"
    )


@lru_cache(maxsize=4096)  # the folders of a sweep hold the same names
def natural_order(name: str) -> tuple[str, ...]:
    """Sort key that puts `depth-2` before `depth-16`."""
    pieces = _DIGITS.split(name)
    pieces[1::2] = [digits.zfill(18) for digits in pieces[1::2]]
    return tuple(pieces)


def named_source(path: str) -> Source:
    if path == "-":
        return _from_pipe(STANDARD_INPUT, sys.stdin.buffer.read(limits.REPORT_BYTES + 1))
    status = os.stat(path)
    if stat.S_ISREG(status.st_mode):
        return FileSource(path, status.st_size, os.path.abspath(path))
    if not stat.S_ISFIFO(status.st_mode):
        raise UsageError(f"{path} is a device, not fio's output; to measure a drive, use: fioscope run {path}")
    with open(path, "rb") as pipe:
        return _from_pipe(path, pipe.read(limits.REPORT_BYTES + 1))


def _from_pipe(name: str, data: bytes) -> Source:
    if len(data) > limits.REPORT_BYTES:
        raise UsageError(
            f"{name}: more than the limit of {format_size(limits.REPORT_BYTES)} for a pipe; save it as a file."
        )
    return MemorySource(name, data)


def walk(folder: str, seen: set[str], scan: Scan, deep: bool = True) -> Iterator[FileSource]:
    """The regular files below a folder that the scan needs, each once whatever links lead to it; no dot-folders."""
    pending = [(folder, os.path.realpath(folder))]
    while pending:
        name, real = pending.pop()
        if deep and real in seen:
            continue
        if deep:
            seen.add(real)
        unneeded = scan.unneeded_endings(name)
        try:
            with os.scandir(real) as listing:
                entries = [entry for entry in listing if not entry.name.endswith(unneeded)]
        except OSError as error:
            scan.problems.append(Problem(name, f"the folder cannot be read: {error.strerror}"))
            continue
        entries.sort(key=lambda entry: natural_order(entry.name))
        folders = []
        prefix = "" if name in ("", ".") else name.rstrip("/") + "/"
        for entry, target, status in _resolved(entries):
            if stat.S_ISREG(status.st_mode) and target not in seen:
                seen.add(target)
                yield FileSource(prefix + entry.name, status.st_size, target)
            elif stat.S_ISDIR(status.st_mode) and deep and not entry.name.startswith("."):
                leads_back_up = (real + os.sep).startswith(target.rstrip(os.sep) + os.sep)
                if not leads_back_up:
                    folders.append((prefix + entry.name, target))
        pending += reversed(folders)


def _resolved(entries: Iterable[os.DirEntry[str]]) -> Iterator[tuple[os.DirEntry[str], str, os.stat_result]]:
    for entry in entries:
        try:
            status = entry.stat()
        except OSError:  # a link that leads nowhere, or to itself
            continue
        if not entry.name.startswith("._"):  # macOS leaves these beside copied files
            yield entry, os.path.realpath(entry.path) if entry.is_symlink() else entry.path, status
