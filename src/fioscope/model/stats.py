"""What one direction of I/O achieved, and the named figures taken from it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from fioscope.model.latency import Latency, merge_latencies

DATA_DIRECTIONS = ("read", "write", "trim")
"""In the order of fio's direction numbers."""
DIRECTIONS = (*DATA_DIRECTIONS, "sync", "total")

METRICS = (
    "iops", "bw_bytes",
    "lat_mean_ns", "lat_p50_ns", "lat_p99_ns", "lat_p999_ns", "lat_stddev_ns", "lat_min_ns", "lat_max_ns",
    "clat_mean_ns", "clat_p50_ns", "clat_p99_ns", "clat_p999_ns", "clat_max_ns",
    "slat_mean_ns", "slat_max_ns", "ios", "io_bytes", "runtime_s", "ops_per_s",
)  # fmt: skip
RESPONSE_METRICS = ("response_mean_ns", "response_p50_ns", "response_p99_ns", "response_p999_ns", "response_max_ns")
PERCENTILES = {"p50": 50.0, "p99": 99.0, "p999": 99.9}

_NO_LATENCY = Latency(0, None)
_PERCENTILE_METRIC = re.compile(r"(?:[cs]?lat|response)_p(\d\d)(\d{0,5})_ns")


def percentile_metric(kind: str, percent: float) -> str:
    """`lat_p9999_ns` for 99.99: the point, after two digits, is left out."""
    whole, fraction = f"{percent:08.5f}".split(".")
    return f"{kind}_p{whole}{fraction.rstrip('0')}_ns"


@lru_cache
def percent_of(metric: str) -> float | None:
    match = _PERCENTILE_METRIC.fullmatch(metric)
    return float(f"{match[1]}.{match[2]}") if match else None


def _usual_percentiles(latency: Latency) -> Sequence[float | None]:
    if latency.histogram is not None:
        return latency.percentiles(PERCENTILES.values())
    stated = latency.stated_percentiles
    return (stated.get(50.0), stated.get(99.0), stated.get(99.9)) if stated else (None, None, None)


class IoStats(NamedTuple):
    iops: float | None
    bw_bytes: float | None
    ios: int | None
    io_bytes: int | None
    runtime_s: float
    """0 where a tool does not tell it."""
    lat: Latency | None = None
    clat: Latency | None = None
    slat: Latency | None = None
    rate_spread: float | None = None
    """Standard deviation of the rate over time, as a share of its mean."""
    ops_per_s: float | None = None
    """Operations that move no data, such as seeks and creating files."""
    gauges: Mapping[str, float | None] | None = None
    """What other tools tell besides, by metric."""
    offered_iops: float | None = None
    """What a rate asked for."""
    response: Latency | None = None
    """Under a fixed load, the time from when each I/O was due."""

    def values(self) -> tuple[float | None, ...]:
        """The figures in the order of `METRICS`."""
        iops, bandwidth, ios, size, runtime_s, lat, clat, slat, _, ops_per_s, _, _, _ = self
        lat, clat, slat = lat or _NO_LATENCY, clat or _NO_LATENCY, slat or _NO_LATENCY
        p50, p99, p999 = _usual_percentiles(lat)
        clat_p50, clat_p99, clat_p999 = _usual_percentiles(clat)
        return (
            iops, bandwidth,
            lat.mean_ns, p50, p99, p999, lat.stddev_ns, lat.min_ns, lat.max_ns,
            clat.mean_ns, clat_p50, clat_p99, clat_p999, clat.max_ns,
            slat.mean_ns, slat.max_ns, ios, size, runtime_s or None, ops_per_s,
        )  # fmt: skip

    def percentile(self, percent: float) -> tuple[float | None, str]:
        """Of total latency, with "lat"; or, where fio kept only that, of completion latency, with "clat"."""
        if self.lat and (value := self.lat.percentile(percent)) is not None:
            return value, "lat"
        return self.clat.percentile(percent) if self.clat else None, "clat"

    def figure(self, metric: str) -> float | None:
        """One of `METRICS`, or any other percentile."""
        if metric not in METRICS and not metric.endswith("_ns") and metric != "offered_iops":
            return (self.gauges or {}).get(metric)
        if self.response is None and metric in RESPONSE_METRICS:  # asked of every paced point in a table
            return None
        kind, _, statistic = metric.partition("_")
        latency = getattr(self, kind) or _NO_LATENCY if metric.endswith("_ns") else None
        if latency and (percent := percent_of(metric)) is not None:
            return latency.percentile(percent)
        value: float | None = getattr(latency, statistic) if latency else getattr(self, metric)
        return value

    @property
    def further_metrics(self) -> Iterable[str]:
        """Those that it has beside `METRICS`."""
        return ("offered_iops", *RESPONSE_METRICS) if self.offered_iops else self.gauges or ()

    def figures(self) -> dict[str, float | None]:
        further = {metric: self.figure(metric) for metric in self.further_metrics}
        return dict(zip(METRICS, self.values(), strict=True), **further)


def merge_stats(concurrent: Sequence[IoStats]) -> IoStats:
    """The whole of I/O that ran at the same time: rates add, latencies pool."""
    if len(concurrent) == 1:
        return concurrent[0]
    iops, bandwidth, ios, size, runtimes, lat, clat, slat, _, _, _, offered, response = zip(*concurrent, strict=True)
    return IoStats(
        None if None in iops else sum(iops),
        None if None in bandwidth else sum(bandwidth),
        None if None in ios else sum(ios),
        None if None in size else sum(size),
        max(runtimes),
        merge_latencies(lat),
        merge_latencies(clat),
        merge_latencies(slat),
        offered_iops=None if None in offered else sum(offered),
        response=None if None in response else merge_latencies(response),
    )


def merge_directions(concurrent: Sequence[Mapping[str, IoStats]]) -> Mapping[str, IoStats]:
    if len(concurrent) == 1:
        return concurrent[0]
    return {
        direction: merge_stats(found)
        for direction in DIRECTIONS
        if (found := [stats[direction] for stats in concurrent if direction in stats])
    }


def with_total(stats: dict[str, IoStats]) -> dict[str, IoStats]:
    """Add `total`, the merged data directions, where there are any."""
    data = [stats[direction] for direction in DATA_DIRECTIONS if direction in stats]
    if data:
        stats["total"] = merge_stats(data)
    return stats
