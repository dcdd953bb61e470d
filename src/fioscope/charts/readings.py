"""The figure behind one bar, from one point or several repeats of it."""

from collections.abc import Callable, Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

from fioscope.charts.axes import log_axis, value_axis
from fioscope.charts.choice import ChartOptions, results_only
from fioscope.charts.description import Axis, Bar
from fioscope.model.errors import UsageError
from fioscope.model.metrics import BANDWIDTH, IOPS, MEAN_LATENCY, Metric, parse_metric, usual_rate
from fioscope.model.point import Point, Problem
from fioscope.model.selection import require_key
from fioscope.model.stats import merge_stats

_WIDE_RANGE = 30
SPREAD_KEY = (
    "Whiskers (cut short if very long) and ±: one standard deviation, "
    "of the rate over time and of the latency over all I/Os."
)
REPEATS_KEY = "A bar for several runs is their mean, and its whiskers reach the lowest and the highest run."


class Reading(NamedTuple):
    value: float
    whisker: tuple[float, float] | None
    spread: float | None
    """Standard deviation as a share of the value, for a single run."""
    runs: int


class Subject(NamedTuple):
    """What a chart of whole-run figures is about."""

    points: list[Point]
    direction: str
    metric: Metric | None
    notes: list[str]
    problems: list[Problem]

    def metrics(self, points: Sequence[Point]) -> list[Metric]:
        """A rate, and the latency that it cost. `--metric` chooses one of the two."""
        rate = IOPS if self.direction == "sync" else usual_rate(points)
        latency = MEAN_LATENCY
        if self.metric:
            rate, latency = (rate, self.metric) if self.metric.is_latency else (self.metric, latency)
        stand_in = Metric(f"c{latency.name}")
        if latency.name.startswith("lat_") and not self._has(points, latency) and self._has(points, stand_in):
            latency = stand_in
        if rate != self.metric and not self._has(points, rate, any):
            rate = BANDWIDTH if rate == IOPS else IOPS
        if self.metric and not self._has(points, latency if self.metric.is_latency else rate, any):
            raise UsageError(
                f"fio's output does not tell {self.metric.name} here; `fioscope table` shows what it does."
            )
        return [metric for metric in (rate, latency) if self._has(points, metric, any)] or [rate]

    def _has(self, points: Sequence[Point], metric: Metric, which: Callable[[Iterable[bool]], bool] = all) -> bool:
        return which(point.stats[self.direction].figures().get(metric.name) is not None for point in points)

    def reading(self, points: Sequence[Point], metric: Metric) -> Reading | None:
        stats = [point.stats[self.direction] for point in points]
        values = [value for each in stats if (value := each.figures()[metric.name]) is not None]
        if len(values) < len(stats) or not stats:
            return None
        if len(stats) > 1:
            value = merge_stats(stats).figures()[metric.name] if metric.is_latency else fmean(values)
            return None if value is None else Reading(value, (min(values), max(values)), None, len(stats))
        [value] = values
        spread = None if metric.is_latency else stats[0].rate_spread
        latency = {"lat_mean_ns": stats[0].lat, "clat_mean_ns": stats[0].clat}.get(metric.name)
        if latency and latency.stddev_ns is not None and value:
            spread = latency.stddev_ns / value
        whisker = None if spread is None else (max(0.0, value * (1 - spread)), value * (1 + spread))
        return Reading(value, whisker, spread, 1)

    def direction_words(self) -> str:
        if self.direction != "total":
            return f"{self.direction}s only"
        return "all directions together" if any(len(point.data_directions) > 1 for point in self.points) else ""


def subject(points: Sequence[Point], options: ChartOptions) -> Subject:
    direction, metric = parse_metric(options.metric)
    for key in filter(None, (options.x, options.by)):
        require_key(points, key)
    points, problems = with_figures(points, options, [point for point in points if not point.parts])
    drawable, notes = results_only(points, direction or "total")
    return Subject(drawable, direction or "total", metric, notes, problems)


def with_figures(
    points: Sequence[Point], options: ChartOptions, lacking: Sequence[Point]
) -> tuple[list[Point], list[Problem]]:
    """The points, those that are `lacking` filled in from their averaged figures in logs."""
    from fioscope.readers.logs.figures import with_log_figures
    from fioscope.readers.logs.workers import Watch

    _, metric = parse_metric(options.metric)
    metrics = ["iops", "bw_bytes", "lat_mean_ns", *([metric.name] if metric else [])]
    filled, problems = with_log_figures(lacking, options.assumptions, options.watch or Watch(), metrics)
    by_id = {point.id: point for point in filled}
    return [by_id.get(point.id, point) for point in points], problems


def with_spread(points: Sequence[Point], options: ChartOptions) -> dict[str, Point]:
    """By id. The spread of a rate summed over jobs is only in their logs."""
    lacking = [
        point._replace(logs=tuple(log for log in point.logs if log.kind in ("iops", "bw")))
        for point in points
        if any(stats.rate_spread is None for stats in point.stats.values())
    ]
    return {point.id: point for point in with_figures(points, options, lacking)[0]}


def marks_key(readings: Sequence[Reading | None]) -> str:
    known = [reading for reading in readings if reading]
    keys = [
        (SPREAD_KEY, any(each.spread is not None for each in known)),
        (REPEATS_KEY, any(each.runs > 1 for each in known)),
    ]
    return " ".join(text for text, applies in keys if applies)


def bar_text(reading: Reading | None, metric: Metric, separator: str | None) -> str:
    """The value, and after the separator its spread."""
    if reading is None:
        return "n/a"
    text = metric.format(reading.value)
    if separator is None or reading.spread is None:
        return text
    return f"{text}{separator}±{reading.spread:,.{0 if reading.spread >= 0.0095 else 1}%}"


class BarScale(NamedTuple):
    axis: Axis
    cap: float
    """A deviation can be many times its mean; whiskers end here so that they do not flatten the bars."""

    def bar(self, position: float, width: float, reading: Reading | None, text: str, colour: str) -> Bar:
        if reading is None or reading.whisker is None:
            return Bar(position, width, reading.value if reading else 0, text, colour)
        low, high = reading.whisker
        return Bar(position, width, reading.value, text, colour, (max(low, self.axis.low), min(high, self.cap)))


def bar_scale(metric: Metric, rivals: Iterable[Sequence[Reading | None]], text_room: float) -> BarScale:
    """From zero, unless among bars that stand side by side one latency would flatten the others."""
    groups = [[reading for reading in group if reading and reading.value > 0] for group in rivals]
    known = [reading for group in groups for reading in group]
    highest = max((each.whisker[1] if each.whisker and each.runs > 1 else each.value for each in known), default=0)
    cap = max(highest, min(max((reading.whisker[1] for reading in known if reading.whisker), default=0), 1.5 * highest))
    ranges = (max(values) / min(values) for group in groups if (values := [reading.value for reading in group]))
    if not metric.is_latency or max(ranges, default=1) < _WIDE_RANGE:
        return BarScale(value_axis(metric, cap, 1 + text_room), cap)
    lowest = min(reading.value for reading in known) / 3
    return BarScale(log_axis(metric, lowest, cap * (cap / lowest) ** text_room), cap)
