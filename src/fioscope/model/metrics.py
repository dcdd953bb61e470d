"""The figures that can be drawn, compared and required, and how each is named and scaled."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from fioscope.model.errors import UsageError, did_you_mean
from fioscope.model.point import Point
from fioscope.model.stats import DIRECTIONS, METRICS, percent_of, percentile_metric
from fioscope.model.units import DECIMAL, KIB, LATENCY, Scale, format_bandwidth, format_latency, short_count

_SHORT_NAMES = {
    "bw": "bw_bytes", "bandwidth": "bw_bytes", "lat": "lat_mean_ns", "latency": "lat_mean_ns",
    "clat": "clat_mean_ns", "slat": "slat_mean_ns", "mean": "lat_mean_ns", "max": "lat_max_ns",
}  # fmt: skip
_PERCENTILE = re.compile(r"(?:(c?lat)_)?p(\d\d?)\.?(\d{0,4}[1-9])?(?:_ns)?")
_DRAWABLE = [name for name in METRICS if name in ("iops", "bw_bytes") or name.endswith("_ns")]
_LATENCY_KINDS = {"lat": "latency", "clat": "completion latency", "slat": "submission latency"}
_STATISTICS = {"mean": "Mean", "stddev": "Deviation of", "min": "Lowest", "max": "Highest"}
_STREAMING_BLOCK = 64 * KIB


class Metric(NamedTuple):
    name: str

    @property
    def is_latency(self) -> bool:
        return self.name.endswith("_ns")

    @property
    def percent(self) -> float | None:
        return percent_of(self.name)

    @property
    def family(self) -> str:
        """Metrics of one family have one unit."""
        return "latency" if self.is_latency else self.name

    @property
    def statistic(self) -> str:
        """Of a latency: `mean`, `p99.9`."""
        return self.name.split("_")[1] if self.percent is None else f"p{self.percent:.7g}"

    @property
    def title(self) -> str:
        if not self.is_latency:
            return "IOPS" if self.name == "iops" else "Bandwidth"
        return f"{_STATISTICS.get(self.statistic, self.statistic)} {_LATENCY_KINDS[self.name.partition('_')[0]]}"

    @property
    def short_title(self) -> str:
        return f"{self.name.partition('_')[0]} {self.statistic}".removeprefix("lat ") if self.is_latency else self.title

    @property
    def scale(self) -> Scale | None:
        if self.name == "iops":
            return None
        return LATENCY if self.is_latency else [(factor, f"{unit}/s") for factor, unit in DECIMAL]

    def format(self, value: float) -> str:
        if self.is_latency:
            return format_latency(value)
        return short_count(value) if self.name == "iops" else format_bandwidth(value)

    def with_unit(self, value: float) -> str:
        return self.format(value) + " IOPS" * (self.name == "iops")


IOPS, BANDWIDTH, MEAN_LATENCY = Metric("iops"), Metric("bw_bytes"), Metric("lat_mean_ns")


def parse_metric(text: str | None) -> tuple[str | None, Metric | None]:
    """The direction and the metric in `iops`, `write.lat_p99_ns` or `write`."""
    if text is None or text in DIRECTIONS:
        return text, None
    direction, _, name = text.partition(".")
    if direction not in DIRECTIONS:
        direction, name = "", text
    if (match := _PERCENTILE.fullmatch(name)) and (percent := float(f"{match[2]}.{match[3] or 0}")):
        return direction or None, Metric(percentile_metric(match[1] or "lat", percent))
    name = _SHORT_NAMES.get(name, name)
    if name not in _DRAWABLE:
        raise UsageError(
            f"{text!r} is not a metric.{did_you_mean(name, [*_DRAWABLE, *_SHORT_NAMES])} "
            f"Choose from {', '.join(_DRAWABLE)}, or a percentile like p99.99; "
            "put `read.` or `write.` in front for one direction."
        )
    return direction or None, Metric(name)


def parse_metrics(text: str | None) -> tuple[list[str], list[Metric]]:
    """The directions and the metrics in a list like `read.iops,p99`."""
    named = [parse_metric(item.strip()) for item in text.split(",")] if text else []
    directions = dict.fromkeys(direction for direction, _ in named if direction)
    return list(directions), list(dict.fromkeys(metric for _, metric in named if metric))


def latency_metric(percent: float | None) -> Metric:
    return MEAN_LATENCY if percent is None else Metric(percentile_metric("lat", percent))


def usual_rate(points: Sequence[Point]) -> Metric:
    """Bandwidth for large blocks, IOPS for small ones, as data sheets have it."""
    sizes = [point.params.get("bs") for point in points]
    return BANDWIDTH if all(isinstance(size, int) and size >= _STREAMING_BLOCK for size in sizes) else IOPS
