"""Adds load to a pattern for as long as its rate grows. docs/reference/methods.md describes the course."""

from collections.abc import Sequence
from typing import NamedTuple

_GAIN = 1.03
_GROWTH = 1.1
"""A load that gains less is kept, but the rate has all but stopped growing."""
_FLAT = 0.2
"""A rate has stopped growing if it rose by less than the load to this power: 15 % for twice the load."""
_BUSY = 0.5
_SLOW_NS = 10e6
_QUEUED = 4
_BATCH = 16
_FAST_BYTES_PER_S = 400e6
"""More than a hard disk gives."""


class Load(NamedTuple):
    depth: int
    jobs: int = 1
    batch: int = 1
    """I/Os to a system call."""
    on_other_engine: bool = False

    @property
    def in_flight(self) -> int:
        return self.depth * self.jobs


class Reading(NamedTuple):
    load: Load
    iops: float
    latency_ns: float
    busy_share: float
    """Of a job's time, that spent on the CPU or blocked in submitting."""


def heavier_loads(start: Load, has_small_blocks: bool, most_jobs: int) -> list[Load]:
    """Small blocks cost fio a system call each, so they get batches and then cores. Large ones first get depth."""
    if most_jobs == 1:
        batch = _BATCH if has_small_blocks else 1
        loads = [Load(depth, 1, batch) for depth in ((128, 256) if has_small_blocks else (32, 64))]
    elif has_small_blocks:
        loads = [Load(64, jobs, _BATCH) for jobs in (2, 4, 8, 16)]
    else:
        loads = [Load(32, jobs) for jobs in (1, 2, 4)]
    return [load for load in loads if load.jobs <= most_jobs and load.in_flight > start.in_flight]


def may_give_more(given: Sequence[Reading], block_bytes: int) -> bool:
    """From the readings of the plan's own depths, the lightest first.

    At a high bandwidth, even a flat rate may be set by the number of pages in fio's buffers.
    """
    first, last = given[0], given[-1]
    if last.busy_share >= _BUSY or max(each.iops for each in given) * block_bytes > _FAST_BYTES_PER_S:
        return True
    if last.latency_ns > _SLOW_NS and (first is last or last.latency_ns > _QUEUED * first.latency_ns):
        return False
    if first is last:
        return True
    before = given[-2]
    return bool(last.iops > before.iops * (last.load.in_flight / before.load.in_flight) ** _FLAT)


def next_load(start: Reading, probes: Sequence[Reading], loads: Sequence[Load], has_other_engine: bool) -> Load | None:
    """What to probe after those, if anything."""
    grew = [probe.iops > _GROWTH * (best_probe(start, probes[:at]) or start).iops for at, probe in enumerate(probes)]
    # A first miss may be chance or the engine's fault; and where depth alone adds nothing, a second job still may.
    if len(probes) == len(loads) or not all(grew[1:]):
        return None
    return loads[len(probes)]._replace(on_other_engine=has_other_engine and all(grew))


def best_probe(start: Reading, probes: Sequence[Reading], must_grow: bool = False) -> Reading | None:
    """The last that was clearly better than the best before it."""
    best = start
    for probe in probes:
        if probe.iops > best.iops * (_GROWTH if must_grow and best is start else _GAIN):
            best = probe
    return None if best is start else best
