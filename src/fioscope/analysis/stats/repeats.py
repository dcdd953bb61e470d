"""One figure over the repeated runs of a workload."""

import re
from collections.abc import Sequence
from statistics import fmean, median
from typing import NamedTuple

from fioscope.model.point import Point
from fioscope.model.run import COUNTING_WORDS
from fioscope.model.stats import merge_stats, percent_of

_COUNTER = re.compile(rf"(?<![a-z])(?:{'|'.join(COUNTING_WORDS)})[-_. ]?\d+")
_BUCKET_RESOLUTION = 0.01
CLOCK_RESOLUTION = 0.001


class Runs(NamedTuple):
    value: float
    each: Sequence[float]
    resolution: float


def are_known_repeats(points: Sequence[Point]) -> bool:
    """fioscope repeated them itself, or their names say so, like run1.json and run2.json."""
    if all(point.run.facts for point in points) and len({point.run.source for point in points}) == 1:
        return True
    names = {point.run.source if point.run.facts else point.source for point in points}
    is_one_each = len(names) == len(points) or all(point.run.facts for point in points)
    is_in_turn = not any(doubt.kind == "concurrent" for point in points for doubt in point.caveats)
    return is_one_each and is_in_turn and len({_COUNTER.sub("", name.lower()) for name in names}) == 1


def runs_of(points: Sequence[Point], direction: str, metric: str) -> Runs | None:
    """None unless every run tells the figure."""
    stats = [point.stats[direction] for point in points if direction in point.stats]
    each = [value for figures in stats if (value := figures.figure(metric))]
    if not each or len(each) < len(points):
        return None
    if percent_of(metric) is not None:  # never averaged
        pooled = merge_stats(stats).figure(metric) if len(stats) > 1 else None
        return Runs(pooled or median(each), each, _BUCKET_RESOLUTION)
    return Runs(fmean(each), each, CLOCK_RESOLUTION)


def known_metric(sides: Sequence[Sequence[Point]], direction: str, metric: str) -> str:
    """Under a fixed load, latency is response time. Completion latency stands in where only that is known."""
    candidates = [metric, f"c{metric}"] if metric.startswith("lat_p") else [metric]
    if metric.startswith("lat_") and all("offered_iops" in point.params for side in sides for point in side):
        candidates.insert(0, f"response_{metric.removeprefix('lat_')}")
    return next((name for name in candidates if all(runs_of(side, direction, name) for side in sides)), metric)
