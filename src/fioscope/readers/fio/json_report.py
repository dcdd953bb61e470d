"""fio's JSON and json+ reports, from 2.x on."""

import re
from array import array
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from operator import itemgetter
from sys import intern
from typing import Any

from fioscope.model.errors import UnreadableError
from fioscope.model.latency import BUCKETS, Histogram, Latency, bucket_midpoint
from fioscope.model.point import Steady
from fioscope.model.stats import DATA_DIRECTIONS, IoStats
from fioscope.model.workload import group_by
from fioscope.readers.fio.options import canonical_options, fio_seconds, is_on, whole_number
from fioscope.readers.fio.report import ALL_CLIENTS, Entry, Report, last_snapshot, release, with_mixed

Json = Mapping[str, Any]

_LARGEST = 2.0**64
_IN_NANOSECONDS, _IN_MICROSECONDS = ("lat_ns", "clat_ns", "slat_ns"), ("lat", "clat", "slat")
_SHARE_KEYS = ("2", "4", "10", "20", "50", "100", "250", "500", "750", "1000")
_ten_shares = itemgetter(*_SHARE_KEYS)
_millisecond_shares = itemgetter(*_SHARE_KEYS, "2000", ">=2000")


def parse_document(document: Json) -> Report:
    try:
        return _report(document)
    except LookupError as error:
        raise UnreadableError(f"the JSON lacks fio's field {error}; use fio's unedited output") from error
    except (TypeError, ValueError, AttributeError, OverflowError) as error:
        raise UnreadableError(f"the JSON is not shaped as fio writes it ({error}); use its unedited output") from error


def _report(document: Json) -> Report:
    stated = document.get("fio version") or document.get("fioversion")
    version = str(stated) if stated else None
    shared = document.get("global options") or document.get("globaloptions") or {}
    if "client_stats" in document:
        jobs = document["client_stats"]
        entries = _client_entries(jobs, shared, version)
    else:
        jobs = document["jobs"]
        inherited = _options(shared) if shared else {}
        entries = [_entry(job, inherited, version, None) for job in jobs]
    written_ms = _number(document.get("timestamp_ms")) or (_number(document.get("timestamp")) or 0) * 1000
    elapsed_s = _number(jobs[0].get("elapsed")) if jobs else None
    # The first disk is the target's own; those after it lie below it, or belong to other jobs.
    disk = (document.get("disk_util") or [{}])[0] if "jobs" in document else {}
    disk_ios = (int(_number(disk.get("read_ios")) or 0), int(_number(disk.get("write_ios")) or 0)) if disk else None
    return Report(version, entries, int(written_ms) or None, elapsed_s, disk_ios=disk_ios)


def _client_entries(jobs: Sequence[Json], shared: Json | Sequence[Json], version: str | None) -> list[Entry]:
    by_server = {} if isinstance(shared, Mapping) else {_server(options): options for options in shared}
    servers = group_by((job for job in jobs if job["jobname"] != ALL_CLIENTS), _server)
    ports = Counter(name for name, _ in servers)
    # fio adds its total once every host has reported; whatever follows it is a later status dump.
    is_final = bool(jobs) and jobs[-1]["jobname"] == ALL_CLIENTS
    entries: list[Entry] = []
    for (name, port), reported in sorted(servers.items()):
        listed = shared if isinstance(shared, Mapping) else by_server.get((name, port), {})
        inherited = _options({key: value for key, value in listed.items() if key not in ("hostname", "port")})
        host = name if ports[name] == 1 else f"{name}:{port}"
        found = [_entry(job, inherited, version, host) for job in reported]
        entries += found if is_final else _without_dumps(found)
    return entries


def _server(job: Json) -> tuple[str, str]:
    return str(job.get("hostname", "")), str(job.get("port", ""))


def _without_dumps(entries: Sequence[Entry]) -> list[Entry]:
    final: list[Entry] = []
    for repeats in group_by(entries, lambda entry: (entry.group, entry.name)).values():
        last = repeats[-1]
        if last.own_options is None or any(entry.options != last.options for entry in repeats):
            final += last_snapshot(repeats)
            continue
        grouped = is_on(last.options, "group_reporting") or (last.job_seconds or 0) > 1.5 * last.runtime_s
        final += repeats[-(1 if grouped else whole_number(last.options.get("numjobs", "1")) or 1) :]
    return final


def _options(listed: Json) -> Mapping[str, str]:
    """Most values recur in every report, so they are kept once."""
    return canonical_options({key: "" if value is None else intern(str(value)) for key, value in listed.items()})


def _entry(job: Json, inherited: Mapping[str, str], version: str | None, host: str | None) -> Entry:
    number = release(version)
    group = int(job.get("groupid", 0))
    listed = job.get("job options", job.get("joboptions"))
    # fio leaves out an empty list. But before 2.3 it lists nothing, and a server drops later groups' lists.
    is_unlisted = listed is None and (not number or number < (2, 3) or (host is not None and group > 0))
    own = None if is_unlisted else _options(listed or {})
    options = {**inherited, **own} if inherited and own else own or inherited
    misfiled = number is not None and (3, 1) <= number <= (3, 12) and is_on(options, "lat_percentiles")
    in_bytes = number is not None and number >= (2, 21)

    stats, has_short_ios = {}, False
    for direction in DATA_DIRECTIONS:
        if (found := job.get(direction)) and (parsed := _direction(found, in_bytes, misfiled)):
            stats[direction] = parsed
            has_short_ios = has_short_ios or bool(found.get("short_ios"))
    with_mixed(stats, _direction(job["mixed"], in_bytes, misfiled) if "mixed" in job else None)
    if "total" in stats and "sync" in job and (parsed := _sync(job["sync"], stats["total"].runtime_s)):
        stats["sync"] = parsed
    if not stats and not any(direction in job for direction in (*DATA_DIRECTIONS, "mixed")):
        raise KeyError("read")

    user, system = _number(job.get("usr_cpu")), _number(job.get("sys_cpu"))
    return Entry(
        str(job["jobname"]),
        group,
        int(job.get("error", 0)),
        stats,
        options,
        own,
        host,
        job_seconds=(_number(job.get("job_runtime")) or 0) / 1000 or None,
        depth=None if job.get("latency_target") else int(_number(job.get("latency_depth")) or 0) or None,
        start_unix_ms=int(_number(job.get("job_start")) or 0) or None,
        clat_shares=_clat_shares(job),
        cpu_percent=None if user is None or system is None else user + system,
        steady=_steady_window(job["steadystate"]) if "steadystate" in job else None,
        cpu_split=None if user is None or system is None else (user, system),
        has_short_ios=has_short_ios,
        passed_errors=int(_number(job.get("total_err")) or 0),
    )


def _steady_window(found: Json) -> Steady:
    data, criterion = found.get("data") or {}, re.sub(r"\.0+(?!\d)", "", str(found.get("ss")))
    iops, bandwidth = (_number(data.get(key)) or 0 for key in ("iops_mean", "bw_mean"))
    return Steady(f"{criterion} over {found.get('duration')} s", bool(found.get("attained")), iops, bandwidth)


def _number(value: Any) -> float | None:
    """None for what is missing, negative or not finite."""
    if value is None:
        return None
    number = float(value)
    return number if 0 <= number < _LARGEST else None


def _count(found: Json, key: str) -> int:
    if found[key] is None or not 0 <= (count := int(found[key])) < _LARGEST:
        raise ValueError(f"{key} is {found[key]}")
    return count


def _direction(found: Json, in_bytes: bool, percentiles_misfiled: bool) -> IoStats | None:
    if found["io_bytes"] == 0 and not found.get("iops"):
        return None
    size = _count(found, "io_bytes") * (1 if in_bytes or "io_kbytes" in found else 1024)
    milliseconds = _count(found, "runtime")
    ios = _count(found, "total_ios") if "total_ios" in found else None
    if not size and not (ios and milliseconds and "io_kbytes" not in found):
        return None
    iops = (ios * 1000 / milliseconds if ios else _number(found["iops"]) or None) if milliseconds else None
    weight = ios or (iops or 0) * milliseconds / 1000 or 1

    keys, unit = (_IN_NANOSECONDS, 1) if "lat_ns" in found or "clat_ns" in found else (_IN_MICROSECONDS, 1000)
    lat = _latency(found.get(keys[0]), unit, weight)
    clat = _latency(found.get(keys[1]), unit, weight)
    if percentiles_misfiled and lat and clat:
        lat = lat._replace(stated_percentiles=clat.stated_percentiles, histogram=clat.histogram)
        clat = clat._replace(stated_percentiles=None, histogram=None)
    bandwidth = size * 1000 // milliseconds if milliseconds else None
    slat = _latency(found.get(keys[2]), unit, weight)
    return IoStats(iops, bandwidth, ios or None, size, milliseconds / 1000, lat, clat, slat, _spread(found, bandwidth))


def _spread(found: Json, bandwidth: float | None) -> float | None:
    """From fio's window samples, unless their mean shows that they skip stalls or are single I/Os."""
    mean, deviation = _number(found.get("bw_mean")), _number(found.get("bw_dev"))
    if not mean or not deviation or not bandwidth or not 0.9 < mean * 1024 / bandwidth < 1.1:
        return None
    return deviation / mean


def _sync(found: Json, runtime_s: float) -> IoStats | None:
    timing = found.get("lat_ns")
    if not timing or not timing.get("max"):
        return None
    if "bins" in found:
        timing = {**timing, "bins": found["bins"]}
    count = int(_number(timing.get("N") or found.get("total_ios")) or 0) or None  # total_ios misses fdatasync
    rate = count / runtime_s if count and runtime_s else None
    return IoStats(rate, None, count, None, runtime_s, _latency(timing, 1, count or 1))


def _latency(found: Json | None, unit: int, weight: float) -> Latency | None:
    if not found or not (found.get("max") or found.get("mean")):
        return None
    mean, samples = found["mean"], found.get("N", weight)
    deviation, least, most = found.get("stddev"), found.get("min"), found.get("max")
    try:
        is_plain = 0 <= least <= most < _LARGEST and 0 <= mean < _LARGEST and 0 <= deviation < _LARGEST > samples >= 0  # type: ignore[operator]
    except TypeError:
        is_plain = False
    if not is_plain:
        mean, deviation, least, most, samples = map(_number, (mean, deviation, least, most, samples))
    if unit != 1:
        mean, deviation, least, most = (value and value * unit for value in (mean, deviation, least, most))
    stated, bins = found.get("percentile"), found.get("bins")
    return Latency(
        samples or weight,
        mean,
        deviation,
        least,
        most,
        _percentiles(stated, unit) if stated else None,
        _histogram(bins, unit) if bins else None,
    )


@lru_cache(maxsize=64)
def _percents(keys: tuple[str, ...]) -> tuple[float, ...]:
    return tuple(map(float, keys))


def _percentiles(stated: Json, unit: int) -> Mapping[float, float] | None:
    values = stated.values()
    if not 0 < sum(values) < _LARGEST or min(values) < 0:
        return None
    return dict(zip(_percents(tuple(stated)), values if unit == 1 else [value * unit for value in values]))  # noqa: B905


@cache
def _usual_midpoints() -> Mapping[str, int]:
    return {str(midpoint): midpoint for midpoint in map(bucket_midpoint, range(BUCKETS))}


def _histogram(bins: Json, unit: int) -> Histogram | None:
    if "FIO_IO_U_PLAT_BITS" in bins:  # before 2.20 the keys are bucket numbers
        bins = {str(bucket_midpoint(min(int(key), BUCKETS))): bins[key] for key in bins if key.isdigit() and bins[key]}
    try:
        midpoints = list(map(_usual_midpoints().__getitem__, bins))  # quicker than parsing, and shares the numbers
    except KeyError:
        midpoints = list(array("Q", map(int, bins)))
    counts = list(bins.values())
    packed = _packed(counts)
    if not 0 < sum(counts) < _LARGEST or (packed is counts and min(counts) < 0):
        return None
    return Histogram(_packed(midpoints if unit == 1 else [midpoint * unit for midpoint in midpoints]), packed)


def _packed(numbers: list[int]) -> Sequence[int]:
    """Where they are whole, not negative and fit, in under half the memory. A long history is mostly histograms."""
    try:
        return array("I", numbers)
    except (OverflowError, TypeError):
        return numbers


def _clat_shares(job: Json) -> Sequence[float] | None:
    try:
        nanoseconds = _ten_shares(job["latency_ns"]) if "latency_ns" in job else (0,) * 10
        shares = (*nanoseconds, *_ten_shares(job["latency_us"]), *_millisecond_shares(job["latency_ms"]))
        return array("d", shares) if 0 < sum(shares) < 200 and min(shares) >= 0 else None
    except (KeyError, TypeError):
        return None


def continues(earlier: Report, later: Report, follows_remark: bool) -> bool:
    """Whether `earlier` is only a status dump of the run that `later` reports, and not a run of its own."""
    if [(entry.name, entry.options) for entry in earlier.entries] != [
        (entry.name, entry.options) for entry in later.entries
    ]:
        return False
    if not (earlier.written_ms and later.written_ms and earlier.elapsed_s and later.elapsed_s):
        before, after = (sum(entry.runtime_s for entry in report.entries) for report in (earlier, later))
        return before < 0.9 * after and not follows_remark
    gap_s = (later.written_ms - earlier.written_ms) / 1000
    # `elapsed` is in whole seconds, so two runs of a second or less could pass for one.
    if gap_s < 0 or abs(gap_s - (later.elapsed_s - earlier.elapsed_s)) > 1.05:
        return False
    if not any(entry.stats for entry in earlier.entries):
        return True
    if not all(map(_may_follow, earlier.entries, later.entries)):
        return False
    groups = group_by(later.entries, lambda entry: entry.group).values()
    return gap_s < sum(max(_whole_length_s(entry) for entry in group) for group in groups)


def _may_follow(earlier: Entry, later: Entry) -> bool:
    """A job's counts only grow, but for the end of a ramp. Those of two processes that ended together do not."""
    before, after = earlier.stats.get("total"), later.stats.get("total")
    if not before or not after or ("ramp_time" in later.options and abs(after.runtime_s - before.runtime_s) > 0.1):
        return True
    extremes = [(stats.lat.min_ns or 0, stats.lat.max_ns or 0) if stats.lat else (0, 0) for stats in (before, after)]
    gained = later.io_bytes - earlier.io_bytes
    return (
        extremes[1][0] <= extremes[0][0]
        and extremes[1][1] >= extremes[0][1]
        and gained >= 0
        and (after.runtime_s > before.runtime_s or gained <= 0.001 * later.io_bytes)
    )


def _whole_length_s(entry: Entry) -> float:
    waits = sum(fio_seconds(entry.options.get(key)) or 0 for key in ("ramp_time", "startdelay"))
    return entry.runtime_s + waits
