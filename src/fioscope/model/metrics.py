"""The figures that can be drawn, compared and required, and how each is named and scaled."""

from collections.abc import Sequence
from typing import NamedTuple

from fioscope.model.errors import UsageError, did_you_mean
from fioscope.model.point import Point
from fioscope.model.stats import DIRECTIONS, METRICS
from fioscope.model.units import DECIMAL, KIB, LATENCY, Scale, format_bandwidth, format_latency, short_count

_SHORT_NAMES = {
    "bw": "bw_bytes", "bandwidth": "bw_bytes", "lat": "lat_mean_ns", "latency": "lat_mean_ns",
    "clat": "clat_mean_ns", "slat": "slat_mean_ns", "p50": "lat_p50_ns", "p99": "lat_p99_ns", "p999": "lat_p999_ns",
}  # fmt: skip
_DRAWABLE = [name for name in METRICS if name in ("iops", "bw_bytes") or name.endswith("_ns")]
_LATENCY_KINDS = {"lat": "latency", "clat": "completion latency", "slat": "submission latency"}
_STATISTICS = {"mean": "Mean", "p999": "p99.9", "stddev": "Deviation of", "min": "Lowest", "max": "Highest"}
_STREAMING_BLOCK = 64 * KIB


class Metric(NamedTuple):
    name: str

    @property
    def is_latency(self) -> bool:
        return self.name.endswith("_ns")

    @property
    def title(self) -> str:
        if not self.is_latency:
            return "IOPS" if self.name == "iops" else "Bandwidth"
        kind, statistic, _ = self.name.split("_")
        return f"{_STATISTICS.get(statistic, statistic)} {_LATENCY_KINDS[kind]}"

    @property
    def scale(self) -> Scale | None:
        if self.name == "iops":
            return None
        return LATENCY if self.is_latency else [(factor, f"{unit}/s") for factor, unit in DECIMAL]

    def format(self, value: float) -> str:
        if self.is_latency:
            return format_latency(value)
        return short_count(value) if self.name == "iops" else format_bandwidth(value)


IOPS, BANDWIDTH, MEAN_LATENCY = Metric("iops"), Metric("bw_bytes"), Metric("lat_mean_ns")


def parse_metric(text: str | None) -> tuple[str | None, Metric | None]:
    """The direction and the metric in `iops`, `write.lat_p99_ns` or `write`."""
    if text is None or text in DIRECTIONS:
        return text, None
    direction, _, name = text.rpartition(".")
    name = _SHORT_NAMES.get(name, name)
    if name not in _DRAWABLE or (direction and direction not in DIRECTIONS):
        raise UsageError(
            f"{text!r} is not a metric.{did_you_mean(name, [*_DRAWABLE, *_SHORT_NAMES])} "
            f"Choose from {', '.join(_DRAWABLE)}; put `read.` or `write.` in front for one direction."
        )
    return direction or None, Metric(name)


def usual_rate(points: Sequence[Point]) -> Metric:
    """Bandwidth for large blocks, IOPS for small ones, as data sheets have it."""
    sizes = [point.params.get("bs") for point in points]
    return BANDWIDTH if all(isinstance(size, int) and size >= _STREAMING_BLOCK for size in sizes) else IOPS
