"""A point's rate over time, as the analyses of time want it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fioscope.model.finding import Finding
from fioscope.model.metrics import BANDWIDTH, rate_for
from fioscope.model.point import Point, Value
from fioscope.model.series import Floats, Series
from fioscope.model.text import capitalised
from fioscope.model.units import MIB, format_bandwidth, format_number
from fioscope.model.workload import describe, in_flight

LEAST_IOS_PER_WINDOW = 20
"""With fewer, an empty window is chance."""


@dataclass(frozen=True, eq=False)
class Rate:
    point: Point
    values: Floats
    """Whole windows, with no gaps."""
    window_s: float
    is_bandwidth: bool
    start_s: float = 0.0
    bytes_per_io: float | None = None
    is_write: bool = False

    @cached_property
    def median(self) -> float:
        return float(np.median(self.values))

    @property
    def unit(self) -> str:
        """As the keys of evidence end."""
        return "bw_bytes" if self.is_bandwidth else "iops"

    def ios_per_window(self, rate: float) -> float:
        """With a log of bandwidth alone, as few as large blocks would make."""
        return rate * self.window_s / ((self.bytes_per_io or MIB) if self.is_bandwidth else 1)

    def time_s(self, window: int) -> float:
        return round(self.start_s + window * self.window_s, 6)

    @property
    def is_shown_in_bytes(self) -> bool:
        return self.is_bandwidth and rate_for(round(self.bytes_per_io or MIB)) == BANDWIDTH

    def show(self, rate: float) -> str:
        if self.is_shown_in_bytes:
            return format_bandwidth(rate)
        return f"{format_number(rate / (self.bytes_per_io or 1) if self.is_bandwidth else rate)} IOPS"

    def finding(self, kind: str, message: str, **evidence: Value | Sequence[Value]) -> Finding:
        workload = describe(self.point.params)
        message = f"{workload}: {message}" if workload else message
        return Finding(kind, self.point.label, (self.point.id,), capitalised(message), evidence)


def rate_of(series: Sequence[Series]) -> Rate | None:
    """From the series of one point; None if they do not tell its whole rate."""
    totals = {each.metric: each for each in series if each.direction == "total"}
    chosen = totals.get("bw_bytes") or totals.get("iops")
    if chosen is None or any(caveat.kind in ("missing-logs", "maxima") for caveat in chosen.caveats):
        return None
    values = chosen.values[: int(chosen.end_s / chosen.window_s + 0.01)]
    known = np.flatnonzero(~np.isnan(values))
    if len(known) < 4 or not np.nanmax(values):
        return None
    filled = np.interp(np.arange(known[0], known[-1] + 1), known, values[known])
    iops = totals.get("iops")
    size = chosen.whole_run / iops.whole_run if iops and iops.whole_run and chosen.whole_run else None
    if (load := in_flight(chosen.point)) and (per_io := 1 if chosen is iops else size):
        filled = filled[: before_drain(filled, load * per_io / chosen.window_s)]
    is_write = {each.direction for each in series} == {"write", "total"}
    return Rate(
        chosen.point, filled, chosen.window_s, chosen is not iops, int(known[0]) * chosen.window_s, size, is_write
    )


def before_drain(values: Floats, queued: float) -> int:
    """At its end fio waits for its whole queue and logs nothing meanwhile, which on a slow drive looks like a stall.

    Returns the number of windows before that. `queued` is the rate that would empty the queue in one window.
    """
    busy = np.flatnonzero(values[:-1])
    end = int(busy[-1]) + 1 if len(busy) else 0
    idle = len(values) - 1 - end
    is_drain = end >= 4 and idle > 0 and idle * float(values[max(0, end - 8) : end].mean()) <= 1.5 * queued
    return end if is_drain else len(values)


def rolling_median(values: Floats, width: int) -> Floats:
    """It follows a step exactly, and ignores whatever lasts less than half its width."""
    half = min(width, len(values) - 1) // 2
    windows = sliding_window_view(np.pad(values, half, mode="reflect"), 2 * half + 1)
    if half == 1:  # the usual case, and many times as fast
        before, own, after = windows.T
        middle: Floats = np.clip(own, np.minimum(before, after), np.maximum(before, after))
        return middle
    # In pieces that fit the cache. A column that is not copied would keep its whole piece.
    pieces = (windows[start : start + 2048] for start in range(0, len(values), 2048))
    return np.concatenate([np.partition(piece, half, axis=1)[:, half].copy() for piece in pieces])


def robust_deviation(values: Floats) -> float:
    """The standard deviation of the bulk, whatever the outliers."""
    return float(1.4826 * np.median(np.abs(values - np.median(values)))) if len(values) else 0.0
