"""One figure over the repeated runs of a workload."""

from collections.abc import Sequence
from statistics import fmean, median
from typing import NamedTuple

from fioscope.model.point import Point
from fioscope.model.stats import PERCENTILES, merge_stats

_BUCKET_RESOLUTION = 0.01
_CLOCK_RESOLUTION = 0.001


class Runs(NamedTuple):
    value: float
    each: Sequence[float]
    resolution: float


def runs_of(points: Sequence[Point], direction: str, metric: str) -> Runs | None:
    """None unless every run tells the figure."""
    stats = [point.stats[direction] for point in points if direction in point.stats]
    each = [value for figures in stats if (value := figures.figures()[metric])]
    if not each or len(each) < len(points):
        return None
    if any(f"_{name}_" in metric for name in PERCENTILES):  # never averaged
        return Runs(merge_stats(stats).figures()[metric] or median(each), each, _BUCKET_RESOLUTION)
    return Runs(fmean(each), each, _CLOCK_RESOLUTION)


def known_metric(sides: Sequence[Sequence[Point]], direction: str, metric: str) -> str:
    """The metric, or the same of completion latency where only that is known on every side."""
    candidates = (metric, f"c{metric}") if metric.startswith("lat_p") else (metric,)
    return next((name for name in candidates if all(runs_of(side, direction, name) for side in sides)), metric)
