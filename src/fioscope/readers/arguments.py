"""Turns PATH arguments into searches."""

import os
import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from fioscope.model.errors import UsageError, did_you_mean
from fioscope.model.logs import LogKind
from fioscope.model.point import Problem
from fioscope.readers.discovery import STDERR_SUFFIX, Scan, named_source, walk
from fioscope.readers.fio.log_names import parse_log_name
from fioscope.readers.labels import set_path, shortest_labels
from fioscope.readers.results.manifest import MANIFEST_NAME


@dataclass
class Search:
    """One folder argument, or the files of one folder that were named under the same label."""

    label: str | None
    folder: str
    scan: Scan
    named: set[str] | None = None
    """The named files; whatever else the scan holds is there only to explain them."""
    paths: list[str] = field(default_factory=list)


def split_argument(argument: str) -> tuple[str | None, str]:
    """`NAME=PATH`, unless the whole argument is a path."""
    if argument == "-" or os.path.lexists(argument):
        return None, argument
    label, equals, path = argument.partition("=")
    if equals and (path == "-" or os.path.lexists(path := os.path.expanduser(path))):
        return label or None, path
    missing = path if equals else argument
    parent, name = os.path.split(missing.rstrip("/"))
    try:
        hint = did_you_mean(name, os.listdir(parent or "."))
    except OSError:
        hint = ""
    raise UsageError(f"{missing or argument}: no such file or folder.{hint}")


def labelled_as_sides(arguments: Sequence[tuple[str | None, str]]) -> list[tuple[str | None, str]]:
    """With a label of its own for each path that has none."""
    paths = [set_path(os.path.splitext(path)[0] if os.path.isfile(path) else path) for _, path in arguments]
    is_repeated = len(set(paths)) < len(paths)
    paths = (
        [(*path[:-1], f"{path[-1] if path else '/'} ({number})") for number, path in enumerate(paths, 1)]
        if is_repeated
        else paths
    )
    names = shortest_labels(path for path, (label, _) in zip(paths, arguments, strict=True) if label is None)
    return [(label or names[path], typed) for path, (label, typed) in zip(paths, arguments, strict=True)]


def searches(
    arguments: Sequence[tuple[str | None, str]],
    log_kind: LogKind | None,
    is_recursive: bool = True,
    needs_logs: bool = True,
) -> list[Search]:
    found: list[Search] = []
    by_folder: dict[tuple[str | None, str], Search] = {}
    seen: dict[str | None, set[str]] = {}
    for label, typed in arguments:
        path = _tidy(typed)
        visited = seen.setdefault(label, set())
        if os.path.isdir(path) and typed != "-":
            found.append(search := Search(label, "" if path == "." else path, Scan(log_kind, needs_logs)))
            for source in walk(path, visited, search.scan, is_recursive):
                search.scan.take(source)
        else:
            folder = posixpath.dirname(path)
            if (label, folder) not in by_folder:
                by_folder[label, folder] = Search(label, folder, Scan(log_kind, needs_logs), set())
                found.append(by_folder[label, folder])
            search = by_folder[label, folder]
            _take_named(search, path, visited)
        search.paths.append(typed)
    for search in found:
        _add_context(search)
    return found


def _tidy(path: str) -> str:
    """Without `./` and doubled slashes, unless that would make it another path."""
    tidy = os.path.normpath(path)
    return (tidy if os.path.realpath(tidy) == os.path.realpath(path) else path).replace(os.sep, "/")


def _take_named(search: Search, path: str, visited: set[str]) -> None:
    if (real := os.path.realpath(path)) in visited:
        return
    visited.add(real)
    try:
        source = named_source(path)
    except OSError as error:
        search.scan.problems.append(Problem(path, f"it cannot be read: {error.strerror}"))
        return
    if search.named is not None:
        search.named.add(source.name)
    search.scan.take(source, named=True)


def _add_context(search: Search) -> None:
    """A named report needs the logs beside it, a named log its report, and any part of a run its manifest."""
    scan = search.scan
    context = Scan()
    if search.named and any(os.path.isfile(name) for name in search.named):
        wants_reports = any(log.source.name in search.named for log in scan.logs)
        wants_logs = not search.named.isdisjoint(scan.outputs)
        for source in walk(search.folder or ".", set(), context, deep=False):
            is_log = parse_log_name(posixpath.basename(source.name)) is not None
            is_stderr = source.name.removesuffix(STDERR_SUFFIX) in search.named
            if source.name not in search.named and (wants_logs if is_log else wants_reports or is_stderr):
                context.take(source, in_archive=True)
    if not scan.manifests:
        for path in _manifests_above(search.folder):
            context.take(named_source(path))
    scan.outputs.update(context.outputs)
    scan.stderr.update(context.stderr)
    scan.manifests.update(context.manifests)
    scan.logs += context.logs


def _manifests_above(folder: str) -> Iterator[str]:
    for _ in range(2):
        if posixpath.basename(folder) in ("", ".."):
            return
        folder = posixpath.dirname(folder)
        if os.path.isfile(path := posixpath.join(folder, MANIFEST_NAME)):
            yield path
