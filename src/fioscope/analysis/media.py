"""What kind of drive a label is, and how a spinning one stands against its class."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fioscope.model.dataset import Facts
from fioscope.model.finding import Finding, Media
from fioscope.model.point import Point, Value
from fioscope.model.stats import merge_stats
from fioscope.model.units import KIB, format_latency, format_number

SMALL_BLOCK = 16 * KIB
_SEEK_NS = 2e6
"""No spinning disk reads at random in less; no flash drive needs as long at light load."""
_MOST_DISK_IOPS = 2000
_CLASSES = {5400: (50, 60), 7200: (75, 85), 10_000: (120, 130), 15_000: (150, 180)}
"""Random reads a second at depth 1, over the whole surface, by RPM."""


class Drive(NamedTuple):
    media: Media
    is_guess: bool
    rpm: int | None = None


def is_small_random(point: Point) -> bool:
    size = point.params.get("bs")
    return str(point.params.get("rw")).startswith("rand") and isinstance(size, int) and size <= SMALL_BLOCK


def drive_of(points: Sequence[Point], facts: Facts, told: Media | None) -> Drive:
    rotation = str(facts.get("rotation"))
    rpm = int(match[0]) if (match := re.match(r"\d+", rotation)) else None
    if told or rpm:
        return Drive(told or "hdd", False, rpm)
    # Virtual and USB disks claim what they like.
    if str(facts.get("link")).startswith(("SATA", "SAS", "NVMe")) and rotation in ("rotational", "solid state"):
        return Drive("hdd" if rotation == "rotational" else "flash", False)
    random = [point for point in points if is_small_random(point)]
    read_latencies = [
        point.read.lat.mean_ns for point in random if point.read and point.read.lat and point.read.lat.mean_ns
    ]
    is_slow = max((point.total.iops or 0 for point in random if point.total), default=0) < _MOST_DISK_IOPS
    is_deep = all(in_flight(point) != 1 for point in random if point.read)
    spins = min(read_latencies) >= _SEEK_NS and (is_slow or not is_deep) if read_latencies else is_slow
    return Drive("hdd" if spins else "flash", True)


def in_flight(point: Point) -> int | None:
    """As asked for: depth times jobs times hosts."""
    factors = [point.params.get(key) for key in ("iodepth", "numjobs", "hosts")]
    whole = [factor for factor in factors if isinstance(factor, int)]
    return whole[0] * whole[1] * whole[2] if len(whole) == 3 else None


def class_findings(points: Sequence[Point], drive: Drive) -> Iterator[Finding]:
    single = [
        point
        for point in points
        if is_small_random(point) and point.params["rw"] == "randread" and in_flight(point) == 1
    ]
    stats = [point.read for point in single if point.read and point.read.iops]
    if drive.media != "hdd" or not stats:
        return
    pooled = merge_stats(stats)
    iops, latency_ns = (pooled.iops or 0) / len(stats), pooled.lat and pooled.lat.mean_ns
    if drive.is_guess and not 35 <= iops <= 220:  # hardly a hard disk
        return
    wanted = drive.rpm
    rpm = min(_CLASSES, key=lambda rpm: abs(rpm - wanted) if wanted else abs(iops - sum(_CLASSES[rpm]) / 2))
    low, high = _CLASSES[rpm]
    standing = "below" if iops < 0.9 * low else "above" if iops > 1.1 * high else "within"
    message = (
        f"One random read at a time gives {format_number(iops)} "
        f"IOPS{f' at {format_latency(latency_ns)}' if latency_ns else ''}, "
    )
    side = "near" if standing == "within" and not low <= iops <= high else standing
    message += f"{side} the {low} to {high} of a {rpm:,} RPM disk{'' if wanted else ', the nearest class'}."
    if wanted and standing != "within":
        message += (
            " Check its SMART data, and for vibration."
            if standing == "below"
            else " A test on part of a disk has shorter seeks."
        )
    evidence: dict[str, Value] = {"iops": iops, "lat_mean_ns": latency_ns, "class_rpm": rpm, "standing": standing}
    yield Finding("disk-class", single[0].label, tuple(point.id for point in single), message, evidence)
