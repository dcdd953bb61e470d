"""Each workload's figures, run by run."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fioscope.analysis.history.runs import PastRun, ordered_runs
from fioscope.analysis.history.subjects import Share, subjects, takes_turns
from fioscope.analysis.stats.repeats import runs_of
from fioscope.model.metrics import Metric, main_metric
from fioscope.model.point import Params, Point, Value
from fioscope.model.views.peaks import each_with_peaks
from fioscope.model.workload import (
    LOAD_KEYS,
    MIXED_MODES,
    TIME_KEYS,
    chosen_keys,
    describe,
    group_by,
    is_paced,
    workload_keys,
)

_LATENCIES = ("lat_mean_ns", "lat_p99_ns")
_OF_THE_TARGET = frozenset({"filename", "directory", "uri", "device", "target", "size"})


class Trend(NamedTuple):
    """One figure of one workload on one machine and drive."""

    subject: str
    params: Params
    direction: str
    metric: Metric
    runs: Sequence[int]
    """The numbers of those that have the figure."""
    values: Sequence[float]
    points: Sequence[Sequence[Point]]
    """For each of those runs, its repeats."""
    is_main: bool

    @property
    def name(self) -> str:
        return f"{self.direction}.{self.metric.name}"

    @property
    def workload(self) -> str:
        return describe(self.params, list(self.params)) or "all I/O"

    def before(self, run: int) -> "Trend":
        count = bisect_left(self.runs, run)
        return self._replace(runs=self.runs[:count], values=self.values[:count], points=self.points[:count])


class Timeline(NamedTuple):
    runs: Sequence[PastRun]
    trends: Sequence[Trend]
    """Those of a workload stand together, the main one first."""


_Measured = tuple[int, Point]


def timeline_of(points: Sequence[Point], newest: Sequence[Point] = (), metrics: Sequence[str] = ()) -> Timeline:
    """The `newest` points are one run, and the last. A metric may have a direction in front, as in `write.iops`."""
    runs = ordered_runs(points, newest)
    trends = [
        trend
        for subject, shares in (subjects(runs).items() if runs else ())
        for params, measured in _workloads(shares)
        for trend in _trends(subject, params, measured, metrics)
    ]
    return Timeline(runs, trends)


def is_sound(point: Point) -> bool:
    return point.status == "ok" and bool(point.stats)


def _workloads(shares: Sequence[Share]) -> Iterator[tuple[Params, Sequence[_Measured]]]:
    """An option that changes for good is a difference between runs. One that takes turns makes two workloads."""
    viewed = zip(shares, each_with_peaks([share.points for share in shares]), strict=True)
    sound = [(share.run, point) for share, points in viewed for point in points if is_sound(point)]
    keys = workload_keys([point.named(point.id, str(run)) for run, point in sound])
    keys = [key for key in keys if key not in _OF_THE_TARGET or key == "size" or not sound[0][1].is_fio]
    for values, measured in group_by(sound, lambda each: _values(each[1], keys)).items():
        first = measured[0][1]
        varied = {key for _, point in measured for key, _ in point.params.items() ^ first.params.items()}
        varied -= {*keys, *_OF_THE_TARGET, *(key for _, point in measured for key in point.run.tags)}
        more = sorted(key for key in varied if takes_turns([_values(point, [key])[0] for _, point in measured]))
        for further, its in group_by(measured, lambda each, more=more: _values(each[1], more)).items():  # type: ignore[misc]
            yield dict(zip((*keys, *more), (*values, *further), strict=True)), its


def _values(point: Point, keys: Sequence[str]) -> tuple[Value, ...]:
    """A depth that a search found, or a depth or time that fioscope chose, may differ from run to run."""
    if not point.step.keys() & {"search", "chosen"}:
        return tuple(map(point.params.get, keys))
    found = LOAD_KEYS if "search" in point.step else chosen_keys([point], (*LOAD_KEYS, *TIME_KEYS))
    return tuple(None if key in found else point.params.get(key) for key in keys)


def _trends(subject: str, params: Params, measured: Sequence[_Measured], metrics: Sequence[str]) -> Iterator[Trend]:
    by_run = {run: [point for _, point in its] for run, its in group_by(measured, lambda each: each[0]).items()}
    last = measured[-1][1]
    is_main = True
    for direction, name in _asked(last, metrics) if metrics else _usual(last):
        best: list[tuple[int, float]] = []
        for candidate in _stand_ins(name, last):
            found = [(run, each.value) for run, its in by_run.items() if (each := runs_of(its, direction, candidate))]
            if len(found) > len(best):
                best, metric = found, Metric(candidate)
            if len(best) == len(by_run):
                break
        if best:
            runs, values = zip(*best, strict=True)
            yield Trend(subject, params, direction, metric, runs, values, [by_run[run] for run in runs], is_main)
            is_main = False


def _usual(point: Point) -> list[tuple[str, str]]:
    directions = point.data_directions or ["total"]
    is_fixed_mix = len(directions) > 1 and point.params.get("rw") in MIXED_MODES
    rates = [(direction, main_metric(point).name) for direction in (["total"] if is_fixed_mix else directions)]
    latencies = [(each, name) for each in (*directions, "sync") if each in point.stats for name in _LATENCIES]
    if is_paced(point):  # its rate is what was asked for
        return list(dict.fromkeys([(directions[0], "lat_p99_ns"), *latencies, *rates]))
    return list(dict.fromkeys([*rates, *latencies]))


def _asked(point: Point, metrics: Sequence[str]) -> list[tuple[str, str]]:
    named = (metric.rpartition(".") for metric in metrics)
    usual = point.data_directions or ["total"]
    return list(dict.fromkeys((each, name) for its, _, name in named for each in ([its] if its else usual)))


def _stand_ins(name: str, point: Point) -> list[str]:
    """Under a fixed load, latency is response time. Completion latency stands in where only that is known."""
    is_fixed = name.startswith("lat_") and "offered_iops" in point.params
    return [*[f"response_{name.removeprefix('lat_')}"] * is_fixed, name, *[f"c{name}"] * name.startswith("lat_p")]
