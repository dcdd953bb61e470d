"""`time`: rates and latency as a run goes on."""

from collections.abc import Sequence
from typing import NamedTuple

from fioscope.analysis.over_time import time_findings
from fioscope.charts.axes import time_axis
from fioscope.charts.choice import (
    ChartOptions,
    Facet,
    caveat_notes,
    credit,
    distinct,
    facet_titles,
    facets,
    labels_compete,
    pick,
    picked_note,
)
from fioscope.charts.description import Axis, Chart, Line, LinePanel, Row, colour
from fioscope.charts.marks import time_key, time_marks, time_words
from fioscope.charts.time_lines import axis_for, series_line
from fioscope.model.errors import UsageError
from fioscope.model.finding import Finding
from fioscope.model.metrics import BANDWIDTH, IOPS, MEAN_LATENCY, Metric, parse_metric, usual_rate
from fioscope.model.point import Point, Problem
from fioscope.model.series import Series
from fioscope.model.stats import DATA_DIRECTIONS
from fioscope.model.units import counted, format_duration
from fioscope.model.workload import group_by
from fioscope.readers.logs.series import Request, read_series, why_no_series
from fioscope.readers.logs.workers import Watch

_MOST_TRACKS = 12
_USUAL_TRACKS = 8
_OWN_SCALE_RATIO = 8
"""A track this much shorter or lower than the largest would be a smudge on the shared axes."""
_FALLBACK_LATENCIES = ("clat_mean_ns", "lat_max_ns", "clat_max_ns", "slat_mean_ns", "clat_p99_ns")


class _Track(NamedTuple):
    """What one colour stands for: a point, or one direction of the only point."""

    name: str
    colour: str
    series: dict[str, Series]
    findings: Sequence[Finding] = ()

    @property
    def end_s(self) -> float:
        return max(series.end_s for series in self.series.values())

    def line(self, metric: Metric, most_points: int) -> list[Line]:
        series = self.series.get(metric.name)
        return [series_line(series, self.name, self.colour, most_points)] if series else []


def time_chart(points: Sequence[Point], options: ChartOptions) -> Chart:
    direction, asked = parse_metric(options.metric)
    logged = [point for point in points if point.logs and point.status != "failed"]
    if not logged:
        raise UsageError(why_no_series(points, []))
    chosen, notes = _choose(logged)
    found, metrics, problems = _read([facet.points[0] for facet in chosen], asked, options)
    shared, names = facet_titles(chosen)
    tracks = _tracks(
        chosen,
        names,
        [series for series in found if series.metric in {metric.name for metric in metrics}],
        direction,
    )
    if not tracks:
        raise UsageError(why_no_series(points, problems, options.metric))
    tracks = _with_findings(tracks, time_findings(found, {}) if options.findings is None else options.findings)
    drawn = [series for track in tracks for series in track.series.values()]
    if len(tracks) < len(chosen):
        notes.append(f"Left out: {counted(len(chosen) - len(tracks), 'point')} with no usable log.")
    if failed := sum(point.status == "failed" for point in points):
        notes.append(f"Left out: {counted(failed, 'failed point')}.")
    is_mixed = len(chosen) > 1 and any(
        len({series.direction for series in its}) > 2
        for its in group_by(found, lambda series: series.point.id).values()
    )
    patterns = {(series.point.params.get("rw"), series.point.params.get("bs")) for series in drawn}
    are_unlike = len(tracks) > 2 and len(patterns) > 1
    rows = (_apart if are_unlike else _overlaid if len(tracks) <= 2 else _side_by_side)(tracks, metrics)
    has_bands = any(
        line.band for row in rows for panel in row.panels if isinstance(panel, LinePanel) for line in panel.lines
    )
    windows = " or ".join(format_duration(window) for window in sorted({series.window_s for series in drawn}))
    return Chart(
        options.title or "Performance over time",
        " · ".join(
            filter(
                None,
                (
                    shared,
                    f"{direction}s only" if direction not in (None, "total") else "all directions together" * is_mixed,
                ),
            )
        ),
        rows,
        [(track.name, track.colour) for track in tracks] if len(tracks) > 1 and not are_unlike else [],
        [*notes, *caveat_notes((series.point, (*series.point.caveats, *series.caveats)) for series in drawn)],
        f"Windows of {windows}."
        + " The line is the mean; the band reaches the lowest and highest value logged." * has_bands
        + time_key([finding for track in tracks for finding in track.findings]),
        credit(series.point for series in drawn),
        max(10, 4.6 * len(rows[0].panels) + 0.8),
        problems,
    )


def _choose(points: Sequence[Point]) -> tuple[list[Facet], list[str]]:
    """A facet for each point to draw."""
    everything = facets(points, ["label"])
    labels = len(distinct(points, "label"))
    most = max(1, _USUAL_TRACKS // labels) if labels_compete(points) else _USUAL_TRACKS
    workloads = (
        everything
        if len(points) <= _USUAL_TRACKS
        else pick(everything, lambda facet: len(distinct(facet.points, "label")), most, True)
    )
    chosen = []
    for facet in workloads:
        for label, runs in group_by(facet.points, lambda point: point.label).items():
            for point in runs:
                is_numbered = len(distinct(runs, "repeat")) == len(runs)
                run = (point.repeat if is_numbered else point.id.rpartition("/")[2]) if len(runs) > 1 else None
                chosen.append(Facet({"label": label, **facet.params, "run": run}, [point]))
    notes = picked_note(workloads, everything)
    if len(chosen) > _MOST_TRACKS:
        notes.append(f"Showing the first {_MOST_TRACKS} of {len(chosen)} runs. Choose with --where.")
    return chosen[:_MOST_TRACKS], notes


def _read(
    points: Sequence[Point], asked: Metric | None, options: ChartOptions
) -> tuple[list[Series], list[Metric], list[Problem]]:
    rates = [IOPS, BANDWIDTH] if asked is None else [] if asked.is_latency else [asked]
    latencies = [asked.name, f"c{asked.name}"] if asked and asked.is_latency else [MEAN_LATENCY.name]
    if latencies == [MEAN_LATENCY.name]:
        has_total_latency = any(log.kind in ("lat", "progress") for point in points for log in point.logs)
        latencies += ["lat_max_ns"] if has_total_latency else _FALLBACK_LATENCIES
    names = [*(metric.name for metric in rates), *latencies]
    request = Request(options.assumptions, options.window_s, names, with_total=True, for_chart=True)
    found, problems = read_series(points, request, options.watch or Watch())
    coverage = {name: len({series.point.id for series in found if series.metric == name}) for name in names}
    # The two rates tell much the same, so one that only some points have would just leave holes.
    rates = [rate for rate in rates if 0 < coverage[rate.name] == max(coverage[other.name] for other in rates)]
    latency = [Metric(name) for name in latencies if coverage[name]][:1]
    return found, rates + latency, problems


def _tracks(
    chosen: Sequence[Facet], names: Sequence[str], found: Sequence[Series], direction: str | None
) -> list[_Track]:
    by_point = group_by(found, lambda series: series.point.id)
    tracks = []
    for index, (facet, name) in enumerate(zip(chosen, names, strict=True)):
        by_direction = group_by(by_point.get(facet.points[0].id, []), lambda series: series.direction)
        is_split = len(chosen) == 1 and direction is None and len(by_direction) > 2
        for number, shown in enumerate(
            [each for each in by_direction if each != "total"] if is_split else [direction or "total"]
        ):
            if shown in by_direction:
                series = {each.metric: each for each in by_direction[shown]}
                tracks.append(_Track(shown if is_split else name, colour(index + number), series))
    return tracks


def _with_findings(tracks: Sequence[_Track], findings: Sequence[Finding]) -> list[_Track]:
    """A point's findings go to its first track."""
    by_point = group_by(
        (finding for finding in findings if len(finding.points) == 1), lambda finding: finding.points[0]
    )
    return [track._replace(findings=by_point.pop(next(iter(track.series.values())).point.id, [])) for track in tracks]


def _marked(panel: LinePanel, tracks: Sequence[_Track]) -> LinePanel:
    words = [
        f"{track.name}: {word}" if len(tracks) > 1 and track.name not in DATA_DIRECTIONS else word
        for track in tracks
        for word in time_words(track.findings)
    ]
    marks = [mark for track in tracks for mark in time_marks(track.findings, track.colour)]
    return panel._replace(title=" · ".join(filter(None, (panel.title, *words))), marks=marks)


def _overlaid(tracks: Sequence[_Track], metrics: Sequence[Metric]) -> list[Row]:
    x = time_axis(max(track.end_s for track in tracks))
    rows: list[Row] = []
    for metric in metrics:
        lines = [line for track in tracks for line in track.line(metric, 400)]
        its_x = x if metric == metrics[-1] else x._replace(label="")
        panel = LinePanel(_whole_run(tracks, metric), its_x, axis_for(metric, lines, 5), lines)
        rows.append(Row([_marked(panel, [] if rows else tracks)], 3.6 if len(metrics) == 1 else 1.9))
    return rows


def _side_by_side(tracks: Sequence[_Track], metrics: Sequence[Metric]) -> list[Row]:
    """An overview of the central lines, then a row for each track, so that none hides another."""
    longest = max(track.end_s for track in tracks)
    shared_x = time_axis(longest, 6)
    columns: list[list[LinePanel | None]] = []
    for metric in metrics:
        centres = [
            line._replace(band=None)
            for track in tracks
            for line in track.line(metric, max(3, round(120 * track.end_s / longest)))
        ]
        column: list[LinePanel | None] = [LinePanel("All together", shared_x, axis_for(metric, centres, 6), centres)]
        lines = [track.line(metric, 240) for track in tracks]
        levels = [max((value for line in its for value in line.y if value > 0), default=0) for its in lines]
        middle = sorted(levels)[len(levels) // 2]
        is_alike = [middle / _OWN_SCALE_RATIO <= level <= middle * _OWN_SCALE_RATIO for level in levels]
        alike = [line for its, fits in zip(lines, is_alike, strict=True) if fits for line in its]
        for track, its, fits in zip(tracks, lines, is_alike, strict=True):
            if not its:
                column.append(None)
                continue
            is_short = track.end_s * _OWN_SCALE_RATIO < longest
            x = time_axis(track.end_s, 6) if is_short else shared_x
            y = axis_for(metric, alike if fits else its, 3)
            title = " · ".join(
                filter(None, (track.name, _whole_run([track], metric), "own scale" * (is_short or not fits)))
            )
            strip = _strip(title, metric, x, y, its, track is tracks[-1] or is_short)
            column.append(_marked(strip, [] if columns else [track]))
        columns.append(column)
    return [Row(panels, 1.0 if level else 2.4) for level, panels in enumerate(zip(*columns, strict=True))]


def _apart(tracks: Sequence[_Track], metrics: Sequence[Metric]) -> list[Row]:
    """Unlike workloads share no scale: a row for each, with the rate that suits it and its latency."""
    rows = []
    for track in tracks:
        rates = [metric for metric in metrics if not metric.is_latency]
        usual = usual_rate([series.point for series in track.series.values()])
        panels: list[LinePanel | None] = []
        for metric in [*([usual] if usual in rates else rates[:1]), *metrics[len(rates) :]]:
            lines = track.line(metric, 240)
            title = " · ".join(filter(None, ("" if any(panels) else track.name, _whole_run([track], metric))))
            x = time_axis(track.end_s, 6)
            strip = _strip(title, metric, x, axis_for(metric, lines, 3), lines, True) if lines else None
            panels.append(strip and _marked(strip, [] if panels else [track]))
        rows += [Row(panels, 1.0)] if any(panels) else []
    return rows


def _strip(title: str, metric: Metric, x: Axis, y: Axis, lines: Sequence[Line], names_time: bool) -> LinePanel:
    """A low panel, which has room only for a short label."""
    label = y.label.replace(" scale", "")
    if metric != IOPS:
        label = label.replace(metric.title, "Latency" if metric.is_latency else "Rate")
    return LinePanel(title, x if names_time else x._replace(label=""), y._replace(label=label), lines)


def _whole_run(tracks: Sequence[_Track], metric: Metric) -> str:
    figures = []
    for track in tracks:
        if series := track.series.get(metric.name):
            # fio's own figure where it covers the same jobs, so that the chart agrees with the table.
            reported = None if series.caveats else series.point.stats.get(series.direction)
            if value := (reported and reported.figures()[metric.name]) or series.whole_run:
                name = f"{track.name}: " if len(tracks) > 1 else ""
                figures.append(f"{name}{metric.format(value)}{' IOPS' * (metric == IOPS)}")
    return f"{'; '.join(figures)} overall" if figures else ""
