"""Latency histograms over time, in bounded memory."""

from collections.abc import Iterable
from functools import cache

import numpy as np

from fioscope.model.latency import BUCKETS, bucket_bounds
from fioscope.model.series import Floats, Integers, resized
from fioscope.readers import limits

MICROSECOND_BUCKETS = 1216
"""fio's histogram before 2.99."""


def bucket_numbers(nanoseconds: Integers) -> Integers:
    shifts = np.maximum(np.frexp(nanoseconds)[1] - 7, 0).astype(np.int64)
    numbers: Integers = np.minimum(64 * shifts + (nanoseconds >> shifts), BUCKETS - 1)
    return numbers


@cache
def _edges_ns(columns: int) -> Floats:
    buckets, unit = (BUCKETS, 1) if BUCKETS % columns == 0 else (MICROSECOND_BUCKETS, 1000)
    return np.array([bucket_bounds(index)[0] * unit for index in range(0, buckets + 1, buckets // columns)], float)


class HistogramWindows:
    """A histogram for each window. Past the limit, windows are joined in pairs."""

    def __init__(self, window_ms: int, columns: int = BUCKETS) -> None:
        self.window_ms = window_ms
        self.length = 0
        self._counts: Integers = np.zeros((0, columns), np.int64)

    @property
    def counts(self) -> Integers:
        return self._counts[: self.length]

    @property
    def columns(self) -> int:
        return int(self._counts.shape[1])

    @property
    def edges_ns(self) -> Floats:
        return _edges_ns(self.columns)

    @property
    def worst_error(self) -> float:
        """How far a bucket's midpoint can be from a value in it, as a share."""
        edges = _edges_ns(self.columns)[self.columns // 2 :]
        return float(np.max(edges[1:] / edges[:-1] - 1) / 2)

    def add_values(self, times_ms: Integers, nanoseconds: Integers) -> None:
        windows = self._windows_of(times_ms)
        np.add.at(self._counts.reshape(-1), windows * BUCKETS + bucket_numbers(nanoseconds), 1)

    def add_counts(self, times_ms: Integers, counts: Integers) -> None:
        if counts.shape[1] < self.columns:
            self._counts = _joined_columns(self._counts, counts.shape[1])
        windows = self._windows_of(times_ms)
        np.add.at(self._counts, windows, _joined_columns(counts, self.columns))

    def add(self, other: "HistogramWindows") -> None:
        while self.window_ms < other.window_ms:
            self._halve()
        if other.length:
            self.add_counts(np.arange(other.length) * other.window_ms, other.counts)

    def percentiles(self, percents: Iterable[float], pooled: slice = slice(None)) -> list[tuple[Floats, float | None]]:
        """For each percentile, its value in every window and over the `pooled` ones."""
        edges = _edges_ns(self.columns)
        midpoints = np.floor((edges[1:] + edges[:-1]) / 2)
        running = np.vstack([self.counts, self.counts[pooled].sum(axis=0)])
        np.cumsum(running, axis=1, out=running)
        totals = running[:, -1:]
        found = []
        for percent in percents:
            reached = (running >= np.maximum(totals * percent / 100, 1)).argmax(axis=1)
            values = np.where(totals[:, 0] > 0, midpoints[reached], np.nan)
            found.append((values[:-1], float(values[-1]) if totals[-1, 0] else None))
        return found

    def _windows_of(self, times_ms: Integers) -> Integers:
        latest = int(times_ms.max())
        while latest // self.window_ms >= limits.HISTOGRAM_WINDOWS:
            self._halve()
        self.length = max(self.length, latest // self.window_ms + 1)
        if self.length > len(self._counts):
            self._counts = resized(self._counts, min(2 * self.length, limits.HISTOGRAM_WINDOWS))
        return times_ms // self.window_ms

    def _halve(self) -> None:
        if self.length:
            self._counts = np.add.reduceat(self.counts, np.arange(0, self.length, 2))
            self.length = len(self._counts)
        self.window_ms *= 2


def _joined_columns(counts: Integers, columns: int) -> Integers:
    if counts.shape[1] == columns:
        return counts
    joined: Integers = np.add.reduceat(counts, np.arange(columns) * counts.shape[1] // columns, axis=1)
    return joined
