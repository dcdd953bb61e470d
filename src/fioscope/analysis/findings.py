"""All findings for a set of results, most important first."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from fioscope.analysis.capacity import capacity_findings
from fioscope.analysis.false_figures import false_figure_findings
from fioscope.analysis.hosts import host_findings
from fioscope.analysis.media import class_findings, drive_of
from fioscope.analysis.monitors import monitor_findings
from fioscope.analysis.tails import tail_findings
from fioscope.model.dataset import Dataset
from fioscope.model.finding import FALSE_FIGURES, KINDS, Finding, Questions
from fioscope.model.workload import group_by

if TYPE_CHECKING:
    from fioscope.model.series import Series

SERIES_NEEDED = ("iops", "bw_bytes")


def explain(dataset: Dataset, series: "Sequence[Series]", questions: Questions) -> list[Finding]:
    findings = list(_whole_run_findings(dataset, questions))
    if series:
        from fioscope.analysis.over_time import time_findings

        drives = {label: drive_of((), facts, questions.media) for label, facts in dataset.circumstances}
        known = {label: drive.media for label, drive in drives.items() if not drive.is_guess}
        media = {point.label: questions.media or known.get(point.label) for point in dataset.points}
        findings += time_findings(series, media, questions.write_bytes)
    return sorted(findings, key=lambda finding: KINDS.index(finding.kind))


def doubts(dataset: Dataset) -> list[str]:
    """Why figures are not the storage's, for output that is not a list of findings."""
    return [f"{each.label}: {each.message}" for each in explain(dataset, (), Questions()) if each.kind in FALSE_FIGURES]


def _whole_run_findings(dataset: Dataset, questions: Questions) -> Iterator[Finding]:
    recorded = dict(dataset.circumstances)
    sound = (point for point in dataset.points if point.status == "ok" and point.total)
    for label, points in group_by(sound, lambda point: point.label).items():
        facts = recorded.get(label, {})
        yield from false_figure_findings(points, facts)
        yield from monitor_findings([point for point in points if not point.is_fio])
        if not (points := [point for point in points if point.is_fio]):
            continue
        drive = drive_of(points, facts, questions.media)
        yield from capacity_findings(points, drive, questions)
        yield from class_findings(points, drive)
        yield from tail_findings(points)
        yield from host_findings(points)
