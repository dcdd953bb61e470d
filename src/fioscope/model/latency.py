"""Latency statistics and histograms, and how several of them merge."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple, cast

BUCKETS = 1856
"""Buckets in fio's latency histogram: 64 for each doubling, so a midpoint is within 0.78 % of any value."""


def bucket_bounds(index: int) -> tuple[int, int]:
    """The first value in one of fio's buckets, and the first value past it."""
    if index < 128:
        return index, index + 1
    shift = index // 64 - 1
    start = (64 + index % 64) << shift
    return start, start + (1 << shift)


def bucket_midpoint(index: int) -> int:
    start, end = bucket_bounds(index)
    return (start + end) // 2


class Histogram(NamedTuple):
    """I/Os by the midpoint of their bucket, in ns. A midpoint may come several times, and in any order."""

    midpoints: Sequence[int]
    counts: Sequence[int]

    def percentiles(self, percents: Iterable[float]) -> list[float | None]:
        """For each share, the midpoint of the first bucket whose running count reaches it, as in fio."""
        midpoints, counts = list(self.midpoints), self.counts
        if (rising := sorted(midpoints)) != midpoints:  # fio's own are in order, and merged ones are not
            counts = list(map(counts.__getitem__, sorted(range(len(rising)), key=midpoints.__getitem__)))
        running = list(accumulate(counts))
        if not running or not running[-1]:
            return [None for _ in percents]
        wanted = (min(max(1, running[-1] * percent / 100), running[-1]) for percent in percents)
        return [rising[bisect_left(running, count)] for count in wanted]


def merge_histograms(histograms: Iterable[Histogram]) -> Histogram:
    midpoints: list[int] = []
    counts: list[int] = []
    for histogram in histograms:
        midpoints += histogram.midpoints
        counts += histogram.counts
    return Histogram(midpoints, counts)


class Latency(NamedTuple):
    """One kind of latency (submission, completion or total) over a set of I/Os."""

    samples: float
    mean_ns: float | None
    stddev_ns: float | None = None
    min_ns: float | None = None
    max_ns: float | None = None
    stated_percentiles: Mapping[float, float] | None = None
    histogram: Histogram | None = None

    def percentiles(self, percents: Iterable[float]) -> list[float | None]:
        if self.histogram is not None:
            return self.histogram.percentiles(percents)
        return list(map((self.stated_percentiles or {}).get, percents))

    def percentile(self, percent: float) -> float | None:
        return self.percentiles([percent])[0]


def merge_latencies(latencies: Sequence[Latency | None]) -> Latency | None:
    """Pool several sets of I/Os. What one of them does not know, the pool does not know either."""
    if len(latencies) == 1:
        return latencies[0]
    samples: float = 0
    weighted, least, most = 0.0, math.inf, -math.inf
    # NaN stands for unknown meanwhile, since sums pass it on. One loop is three times as fast as one for each figure.
    histograms = []
    for latency in latencies:
        if latency is None:
            return None
        count, mean, _, low, high, _, histogram = latency
        samples += count
        weighted += math.nan if mean is None else count * mean
        least = math.nan if low is None else low if low < least else least
        most = math.nan if high is None else high if high > most else most
        if histogram is not None:
            histograms.append(histogram)
    if not samples:
        return None
    pooled, squares = weighted / samples, 0.0
    for count, mean, spread, _, _, _, _ in cast("Sequence[Latency]", latencies):
        if mean is None or spread is None:
            squares = math.nan
            break
        squares += (count - 1 if count > 1 else 0) * spread**2 + count * (mean - pooled) ** 2
    return Latency(
        samples,
        pooled if pooled == pooled else None,
        math.sqrt(squares / (samples - 1)) if samples > 1 and squares == squares else None,
        least if least == least else None,
        most if most == most else None,
        None,
        merge_histograms(histograms) if len(histograms) == len(latencies) else None,
    )
