"""Latency statistics and histograms, and how several of them merge."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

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
    counts: Mapping[int, int]
    """I/Os by the midpoint of their bucket, in ns."""

    def percentiles(self, percents: Iterable[float]) -> list[float | None]:
        """For each share, the midpoint of the first bucket whose running count reaches it, as in fio."""
        midpoints = sorted(self.counts)
        running = list(accumulate(map(self.counts.__getitem__, midpoints)))
        if not running or not running[-1]:
            return [None for _ in percents]
        return [midpoints[bisect_left(running, max(1, running[-1] * percent / 100))] for percent in percents]


def merge_histograms(histograms: Iterable[Histogram]) -> Histogram:
    counts: Counter[int] = Counter()
    for histogram in histograms:
        counts.update(histogram.counts)
    return Histogram(counts)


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
    known = [latency for latency in latencies if latency is not None]
    samples = sum(latency.samples for latency in known)
    if len(known) < len(latencies) or not samples:
        return None
    means = [(part.samples, part.mean_ns) for part in known if part.mean_ns is not None]
    mean = sum(weight * value for weight, value in means) / samples if len(means) == len(known) else None
    minima = [part.min_ns for part in known if part.min_ns is not None]
    maxima = [part.max_ns for part in known if part.max_ns is not None]
    histograms = [part.histogram for part in known if part.histogram is not None]
    return Latency(
        samples,
        mean,
        _pooled_deviation(known, samples, mean),
        min(minima) if len(minima) == len(known) else None,
        max(maxima) if len(maxima) == len(known) else None,
        None,
        merge_histograms(histograms) if len(histograms) == len(known) else None,
    )


def _pooled_deviation(parts: Sequence[Latency], samples: float, mean: float | None) -> float | None:
    if mean is None or samples <= 1:
        return None
    squares = 0.0
    for part in parts:
        if part.stddev_ns is None or part.mean_ns is None:
            return None
        squares += max(part.samples - 1, 0) * part.stddev_ns**2 + part.samples * (part.mean_ns - mean) ** 2
    return math.sqrt(squares / (samples - 1))
