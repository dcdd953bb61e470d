"""Paths in, labelled points out."""

import os
import posixpath
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from fioscope.model.dataset import Dataset
from fioscope.model.errors import UsageError
from fioscope.model.logs import LogAssumptions
from fioscope.model.point import Point, Problem
from fioscope.model.units import counted
from fioscope.model.workload import group_by
from fioscope.readers.arguments import Search, searches
from fioscope.readers.discovery import STANDARD_INPUT, natural_order
from fioscope.readers.fio.log_matching import match_logs
from fioscope.readers.fio.log_names import split_layout
from fioscope.readers.fio.output import FioOutput, error_lines
from fioscope.readers.fio.points import ReadPoint, output_points
from fioscope.readers.labels import SetPath, set_path, shortest_labels
from fioscope.readers.registry import readers
from fioscope.readers.results.folder import SUM_LABEL, run_points
from fioscope.readers.results.manifest import MANIFEST_NAME
from fioscope.readers.set_detection import are_separate_sets, file_stem, files_that_are_no_repeats, run_names

_NO_ASSUMPTIONS = LogAssumptions()
_RUN_FOLDER = re.compile(r"/run-\d+$")


class _Member(NamedTuple):
    """A point and the set that it belongs to."""

    point: Point
    set_path: SetPath


def read_paths(
    arguments: Sequence[tuple[str | None, str]],
    assumptions: LogAssumptions = _NO_ASSUMPTIONS,
    is_recursive: bool = True,
    needs_logs: bool = True,
) -> Dataset:
    """Read each (label, path). Raises `UsageError` if there is not one point in them."""
    _folder_set.cache_clear()  # the working directory may have changed
    found = searches(arguments, assumptions.kind, is_recursive, needs_logs)
    problems: list[Problem] = []
    members = [
        (search.label, member)
        for search in found
        for member in _by_typed_name(_members(search, problems), search, len(found) > 1)
    ]
    if not members:
        raise UsageError(
            _nothing_usable(found, problems) + "\nFolders below those were not searched." * (not is_recursive)
        )
    labels = shortest_labels(member.set_path for label, member in members if label is None)
    points = []
    seen: set[str] = set()
    for label, (point, its_set) in members:
        name = labels[its_set] if label is None else label
        points.append(point.named(f"{name}={point.id}" if point.id in seen else point.id, name))
        seen.add(point.id)
    job_files = tuple(source for search in found for source in search.scan.job_files)
    return Dataset(tuple(points), tuple(problems), assumptions=assumptions, job_files=job_files)


def _by_typed_name(members: list[_Member], search: Search, has_other_sets: bool) -> list[_Member]:
    """A lone set deep below a typed folder goes by that folder, not by a name like `raw/logs`."""
    if not has_other_sets or search.named is not None or len({member.set_path for member in members}) != 1:
        return members
    typed = set_path(search.folder)
    is_deep = not members[0].point.run.facts and len(members[0].set_path) > len(typed) + 1
    return [member._replace(set_path=typed) for member in members] if is_deep else members


def _members(search: Search, problems: list[Problem]) -> list[_Member]:
    scan = search.scan
    own_problems = list(scan.problems)
    names: dict[str, SetPath] = {}
    points = _points(search, own_problems, names)
    members: list[_Member] = []
    if scan.manifests:
        by_folder = group_by(points, lambda point: posixpath.dirname(point.source))
        explained = set()
        for root, manifest in scan.manifests.items():
            is_part = search.named is not None and not _is_named(posixpath.join(root, MANIFEST_NAME), search.named)
            root_set = set_path(root)
            for point, target in run_points(
                root, manifest, by_folder, scan.progress, None if is_part else search.folder
            ):
                needs_name = len(manifest.targets) > 1 or (target and target.label)
                name = (target.label or target.name) if target else SUM_LABEL
                members.append(_Member(point, (*root_set, name) if needs_name else root_set))
                explained.add(posixpath.dirname(point.source))
            own_problems += [
                Problem(posixpath.join(root, MANIFEST_NAME), f"line {number} is damaged and was passed over")
                for number in manifest.damaged_lines
            ]
        points = [point for point in points if posixpath.dirname(point.source) not in explained]
        own_problems = [problem for problem in own_problems if posixpath.dirname(problem.source) not in explained]
    points = _with_preconditioning_marked(points)
    for source, found in scan.tools.items():
        file = (STANDARD_INPUT,) if source == STANDARD_INPUT else set_path(posixpath.splitext(source)[0])
        members += [_Member(point, (*file, *[name] * bool(name))) for name, point in found]
    problems += sorted(own_problems, key=lambda problem: natural_order(problem.source))
    if names:
        members += [_Member(point, (*_file_set(point), *names[point.id])) for point in points if point.id in names]
        points = [point for point in points if point.id not in names]
    if search.named is not None and are_separate_sets(points, search.named):
        return members + [_Member(point, _file_set(point)) for point in points]
    sets = [_set_of(point) for point in points]
    apart = files_that_are_no_repeats(points, sets)
    return members + [
        _Member(point, (*its, file_stem(point)) if point.source in apart else its)
        for point, its in zip(points, sets, strict=True)
    ]


def _file_set(point: Point) -> SetPath:
    return (STANDARD_INPUT,) if point.source == STANDARD_INPUT else (*_set_of(point), file_stem(point))


def _points(search: Search, problems: list[Problem], names: dict[str, SetPath]) -> list[Point]:
    """Fills in `names` for the points of files that hold several sets."""
    scan, named = search.scan, search.named
    read: list[ReadPoint] = []
    for source, outputs in scan.outputs.items():
        first, its_names = len(read), []
        for output in outputs:
            found = output_points(source, output, scan.stderr.get(source, ""), len(read) - first)
            read += found
            if output.messages or output.name:
                its_names += [(output.name, *name) if output.name else name for name in run_names(found)]
            else:
                its_names += [()] * len(found)
            if (not output.reports or output.complaints) and _is_named(source, named):
                problems.append(Problem(source, f"{output.name}: " * bool(output.name) + _why_unusable(output)))
        if any(its_names):
            names |= {each.point.id: name for each, name in zip(read[first:], its_names, strict=True)}
    for index, (source, message) in enumerate(problems):
        if said := error_lines(scan.stderr.get(source, "")):
            problems[index] = Problem(source, f"{message}; fio said: {' / '.join(said[:3])}")

    ties = match_logs(read, scan.logs)
    problems += [problem for problem in ties.problems if _is_named(problem.source, named)]
    points = [
        point._replace(logs=tuple(ties.logs[index])) if index in ties.logs else point
        for index, (point, _, _) in enumerate(read)
    ] + ties.lone_points
    if named is not None:
        points = [narrowed for point in points if (narrowed := _if_named(point, named))]
    if scan.has_archives or (ties.lone_points and named is None):  # all else is found in order
        points.sort(key=lambda point: [natural_order(part) for part in posixpath.split(point.source)])
    return points


def _with_preconditioning_marked(points: list[Point]) -> list[Point]:
    """bench-fio keeps it in `TARGET/BS/run-N`, beside its measurements."""
    named = (point.source for point in points if point.parts and point.parts[0].name == "precondition")
    folders = {folder for source in named if _RUN_FOLDER.search(folder := posixpath.dirname(source))}
    if not folders:
        return points
    return [point._replace(role="prepare") if posixpath.dirname(point.source) in folders else point for point in points]


def _is_named(source: str, named: set[str] | None) -> bool:
    """Whether the file was asked for: itself, or the folder or archive that holds it."""
    if named is None:
        return True
    while source not in named and source.strip("/"):
        source = posixpath.dirname(source)
    return source in named


def _if_named(point: Point, named: set[str]) -> Point | None:
    if point.parts and _is_named(point.source, named):
        return point
    logs = tuple(log for log in point.logs if _is_named(log.source.name, named))
    return point._replace(logs=logs) if logs else None


def _why_unusable(output: FioOutput) -> str:
    if output.complaints:
        return output.complaints[0]
    said = error_lines(output.messages)
    return "it holds no results" + (f"; fio said: {' / '.join(said[:3])}" if said else "; fio may not have finished")


def _set_of(point: Point) -> SetPath:
    if point.source == STANDARD_INPUT:
        return (STANDARD_INPUT,)
    if point.role == "prepare":
        return _folder_set(posixpath.dirname(posixpath.dirname(point.source)), None)
    return _folder_set(
        point.source.rpartition("/")[0] or ("/" if point.source[0] == "/" else ""), point.params.get("bs")
    )


@lru_cache(maxsize=1024)
def _folder_set(folder: str, block_size: object) -> SetPath:
    """bench-fio's levels for block size and read mix hold parameters of one drive, not drives."""
    whole = os.path.abspath(folder).replace(os.sep, "/")
    drive, size, _ = split_layout(whole)
    return set_path(drive if size is not None and block_size in (size, None) else whole)


def _nothing_usable(found: Sequence[Search], problems: Sequence[Problem]) -> str:
    paths = [path for search in found for path in search.paths]
    lines = [f"No fio results in {', '.join(paths[:5])}{', ...' if len(paths) > 5 else ''}."]
    lines += [f"  {source}: {message}" for source, message in problems[:10]]
    if len(problems) > 10:
        lines.append(f"  ... and {len(problems) - 10} more")
    if any(search.scan.manifests for search in found):
        lines.append("The run has not measured anything yet; continue it with `fioscope resume`.")
    elif others := [name for search in found for name in search.scan.others]:
        examples = ", ".join(posixpath.basename(name) for name in others[:5])
        lines.append(f"It holds {counted(len(others), 'other file')} ({examples}{', ...' if len(others) > 5 else ''}).")
    if not problems:
        names = ", ".join(reader.NAME for reader in readers())
        lines.append(f"fioscope reads fio's logs, and the output of {names}; also in .gz, .tar.gz and .zip.")
    return "\n".join(lines)
