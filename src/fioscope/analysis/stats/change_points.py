"""Cuts a rate into stretches of one level each."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fioscope.analysis.stats.rates import robust_deviation, rolling_median
from fioscope.model.series import Floats, Integers

LEAST_DROP = 0.22
"""Below the 30 % that must be found, since noise makes some of those look smaller."""
_LEAST_NOISE = 0.02
_PENALTY = 2.0
"""Times ln(n) times the noise's variance, for each cut: the Schwarz criterion."""


class Stretch(NamedTuple):
    start: int
    end: int
    level: float

    @property
    def length(self) -> int:
        return self.end - self.start


def logarithms(values: Floats) -> Floats:
    """Noise in rates is a share of the level. Single outliers are taken out, and zero is made finite."""
    return rolling_median(np.log(np.maximum(values, values.max() / 1000)), 3)


def long_run_noise(logs: Floats) -> float:
    """The deviation that means of many windows behave as if they had, since neighbours are alike.

    Taken from differences, which the few changes of level do not disturb.
    """
    lag = max(1, min(8, len(logs) // 12))
    near, far = (robust_deviation(logs[step:] - logs[:-step]) / math.sqrt(2) for step in (1, lag))
    likeness = min(0.9, max(0.0, 1 - (near / far) ** 2)) if far else 0.0
    return max(_LEAST_NOISE, max(near, far) * math.sqrt((1 + likeness) / (1 - likeness)))


def stretches(values: Floats) -> list[Stretch]:
    logs = logarithms(values)
    return _partition(values, logs, long_run_noise(logs))


def fine_stretches(values: Floats) -> list[Stretch]:
    """Misses no short stretch, but also cuts where noise only wanders."""
    logs = logarithms(values)
    return _partition(values, logs, max(_LEAST_NOISE, robust_deviation(np.diff(np.log(values + values.max() / 1000)))))


def _partition(values: Floats, logs: Floats, noise: float) -> list[Stretch]:
    """The least-squares partition (Jackson and others, 2005), over a bounded set of places to cut."""
    penalty = _PENALTY * math.log(len(logs)) * noise**2
    places = _places(logs)
    sums = np.concatenate([[0], np.cumsum(logs - logs.mean())])[places]
    best, previous, positions = np.zeros(len(places)), [0], places.astype(float)
    for end in range(1, len(places)):
        costs = best[:end] - np.square(sums[end] - sums[:end]) / (positions[end] - positions[:end])
        previous.append(int(costs.argmin()))
        best[end] = costs[previous[end]] + penalty
    cuts = [len(places) - 1]
    while cuts[-1]:
        cuts.append(previous[cuts[-1]])
    edges = places[cuts[::-1]].tolist()
    return [Stretch(start, end, _median(values[start:end])) for start, end in pairwise(edges)]


def _median(values: Floats) -> float:
    """Several times as fast as numpy's on the many short stretches of a long log."""
    ordered, middle = np.sort(values), len(values) // 2
    return float(ordered[middle] + ordered[~middle]) / 2


def _places(logs: Floats) -> Integers:
    """Every window at the start, where caches run out; then an even grid and the sharpest changes."""
    count = len(logs)
    sharpest = np.argsort(np.abs(np.diff(logs)))[-600:] + 1
    early = np.geomspace(1, count, 1200).astype(np.int64)
    return np.unique(np.concatenate([[0, count], early, np.linspace(0, count, 1000).astype(np.int64), sharpest]))


def foot_of_slope(values: Floats, found: Sequence[Stretch], first: int, plateau_length: int) -> int:
    """Where a slope from `first` ends, or `first` if there is none. A slope is short stretches between long ones."""
    longest = 0
    for last in range(first + 1, len(found)):
        above, stretch = found[last - 1], found[last]
        if not 0 < stretch.level < 1.05 * above.level or _is_abrupt(values, above, stretch):
            break
        is_floor = stretch.length >= 2 * longest and stretch.level < 0.7 * found[first].level
        is_short = stretch.length <= 0.6 * plateau_length
        if longest and is_floor and not (is_short and _goes_on_falling(found, last)):
            return last
        if not is_short:
            break
        longest = max(longest, stretch.length)
    return first


def _goes_on_falling(found: Sequence[Stretch], last: int) -> bool:
    stretch, following = found[last], found[last + 1 : last + 2]
    return any(below.length > stretch.length and below.level < 0.9 * stretch.level for below in following)


def _is_abrupt(values: Floats, above: Stretch, below: Stretch) -> bool:
    if min(above.length, below.length) < 20 or below.level > 0.8 * above.level:
        return False
    step = _median(values[below.start - 5 : below.start]) - _median(values[below.start : below.start + 5])
    return step > 0.7 * (above.level - below.level)
