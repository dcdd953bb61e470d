"""The parameters of one entry: what its options say, checked against what it did."""

import math
import re
from collections.abc import Mapping
from functools import lru_cache

from fioscope.model.doubts import Doubt
from fioscope.model.point import Value
from fioscope.model.stats import DATA_DIRECTIONS, IoStats
from fioscope.model.workload import MIXED_MODES, MODE_NAMES
from fioscope.readers import limits
from fioscope.readers.fio.options import (
    LOG_OPTIONS,
    SYNCHRONOUS_ENGINES,
    fio_size,
    mode_of,
    param_value,
    stream_of,
    whole_number,
)
from fioscope.readers.fio.report import Entry

# How fio ran and reported, as opposed to what it measured; and the core keys, which need more care.
_NOT_COPIED = frozenset({
    *LOG_OPTIONS.values(),
    "name", "description", "stonewall", "new_group", "group_reporting", "thread", "randseed", "kb_base",
    "log_avg_msec", "log_hist_msec", "log_hist_coarseness", "per_job_logs", "bwavgtime", "iopsavgtime",
    "lat_percentiles", "clat_percentiles", "percentile_list", "allow_file_create",
    "tool", "rw", "bs", "iodepth", "numjobs", "hosts", "rwmixread",
})  # fmt: skip
_DEFAULTS = {"rw": "read", "bs": "4096", "iodepth": "1", "direct": "0", "rwmixread": "50"}
_DIRECTIONS_OF = {
    mode: {"read", "write"} if mode in MIXED_MODES else {name for name in DATA_DIRECTIONS if name in mode}
    for mode in MODE_NAMES
}
_UNEVEN_BLOCKS = frozenset({"read_iolog", "zonemode", "verify"})
_LOST, _LOST_IF_ROUNDED = 0.02, 0.2

OVERWRITTEN = Doubt(
    "options",
    "The options that fio recorded do not fit this job's I/O, as after a second [global] section; "
    "those that cannot be confirmed are left unknown.",
)
GROUPED = Doubt(
    "options", "fio reported several sections as one and kept only the last one's options, so those are unknown."
)
STAGGERED = Doubt(
    "uneven", "fio added up jobs that started at different times.", "Without group_reporting they can be told apart."
)
CHAINED = Doubt(
    "added-up",
    "fio added up the rates of jobs that ran one after another (wait_for), so the storage never gave this.",
    "Use stonewall instead, or leave out group_reporting.",
)
MERGED = Doubt(
    "options",
    "fio reported sections of different workloads as one, so what differs between them is unknown.",
    "With stonewall, each runs and is reported alone.",
)
BESIDE_OTHERS = Doubt("competing-jobs", "Other I/O ran at the same time, as the plan asked.", severity="note")
VERIFIED = Doubt("verify", "The reads are fio verifying what it wrote; `total` is both over the whole time.")


def job_count(entry: Entry, is_one_of_several: bool) -> int | None:
    """How many jobs an entry stands for. Clones reported one by one each repeat `numjobs`."""
    if entry.jobs is not None:
        return min(entry.jobs, limits.JOBS)
    if is_one_of_several:
        return 1
    stated = whole_number(entry.options.get("numjobs", "" if entry.own_options is None else "1"))
    if stated is not None and not 0 < stated <= limits.JOBS:
        return None
    if entry.job_seconds is None or entry.runtime_s < 0.1 or "verify" in entry.options:
        return stated
    # With group_reporting, the options are those of the last section only.
    implied = entry.job_seconds / entry.runtime_s
    if stated is not None and implied < stated + 0.25 + 0.02 * stated:
        return stated
    return round(implied) if abs(implied - round(implied)) < 0.1 and 0.5 < implied < limits.JOBS else None


def entry_params(entry: Entry, jobs: int | None) -> tuple[dict[str, Value], list[Doubt]]:
    options = entry.options if entry.own_options is None else {**_DEFAULTS, **entry.options}
    kb_base = options.get("kb_base")
    caveats = []

    mode: str | None = mode_of(options.get("rw", ""))
    done = entry.stats.keys() & DATA_DIRECTIONS
    is_replay = "read_iolog" in options
    if mode not in _DIRECTIONS_OF or is_replay:
        mode = None
    elif not done <= _DIRECTIONS_OF[mode] and "verify" not in options:
        mode = None
        caveats.append(OVERWRITTEN)

    block_size, size_fits = _block_size(entry, options, kb_base)
    if not size_fits and not is_replay:
        caveats.append(OVERWRITTEN)
    depth = entry.depth
    if hidden := _options_of_last_section(entry, jobs):
        caveats = [GROUPED, *([CHAINED] if "wait_for" in hidden else [STAGGERED] if "startdelay" in hidden else [])]
        block_size = block_size if size_fits else None  # a mean of several
        options = {key: value for key, value in options.items() if key not in hidden}
        mode, depth = None if "rw" in hidden else mode, None
    elif caveats and entry.own_options is not None:
        options = entry.own_options
    if len(entry.sections) > 1:
        if "wait_for" in options:
            caveats.append(CHAINED)
        if "?" in options.values():
            caveats.append(MERGED)
            options = {key: value for key, value in options.items() if value != "?"}
    if "verify" in options and mode in ("write", "randwrite") and "read" in done:
        caveats.append(VERIFIED)

    depth = depth or whole_number(options.get("iodepth", ""))
    params: dict[str, Value] = {
        "tool": "fio", "rw": mode, "bs": block_size, "iodepth": depth, "numjobs": jobs, "hosts": 1,
    }  # fmt: skip
    if mode in MIXED_MODES:
        params["rwmixread"] = whole_number(options.get("rwmixread", ""))
    if mode and (suffix := options.get("rw", "").partition(":")[2]):
        params["rw_suffix"] = suffix
    if stream := stream_of(options):
        params["stream"] = stream
        caveats.append(BESIDE_OTHERS)
    params.update(_other_params(tuple(item for item in options.items() if item[0] not in _NOT_COPIED), kb_base))

    engine = options.get("ioengine")
    if depth and depth > 1 and engine in SYNCHRONOUS_ENGINES and options.get("io_submit_mode") != "offload":
        total = entry.stats.get("total")
        in_flight = total and total.iops and total.lat and total.lat.mean_ns and total.iops * total.lat.mean_ns / 1e9
        caveats.append(
            Doubt(
                "depth",
                f"Depth {depth} was never reached: the {engine} engine keeps one I/O in flight per job.",
                "Use libaio or io_uring, which queue.",
                evidence={"iodepth": depth, "reached_depth": in_flight / jobs if in_flight and jobs else None},
            )
        )
    return params, caveats


@lru_cache(maxsize=1024)
def _other_params(options: tuple[tuple[str, str], ...], kb_base: str | None) -> Mapping[str, Value]:
    return {key: param_value(key, text, kb_base) for key, text in options}


def _options_of_last_section(entry: Entry, jobs: int | None) -> set[str]:
    """Where group_reporting made one entry of several sections: what only the last is known to have set."""
    if not entry.own_options or jobs == 1 or jobs == whole_number(entry.options.get("numjobs", "1")):
        return set()
    return entry.own_options.keys() - {"name", "description", "filename", "directory", "numjobs", "cpus_allowed"}


def _block_size(entry: Entry, options: Mapping[str, str], kb_base: str | None) -> tuple[int | None, bool]:
    """The one size of all the entry's I/O if it has one, and whether the options agree with the I/O."""
    if "bsrange" in options or "bssplit" in options or options.get("bs") == "?":
        return None, True
    listed = _listed_sizes(options.get("bs", ""), kb_base)
    sizes, fits = set(), True
    for direction, stated in listed.items():
        if stats := entry.stats.get(direction):
            size = _confirmed_size(stats, stated, entry)
            fits &= stated is None or size == stated
            sizes.add(size)
    if not sizes:
        total = entry.stats.get("total")
        return (_confirmed_size(total, listed["read"], entry) if total else listed["read"]), True
    return sizes.pop() if len(sizes) == 1 else None, fits


@lru_cache(maxsize=256)
def _listed_sizes(text: str, kb_base: str | None) -> Mapping[str, int | None]:
    listed = text.replace(":", ",").split(",")
    return {
        direction: fio_size(listed[min(number, len(listed) - 1)] or ("4096" if len(listed) > 1 else ""), kb_base)
        for number, direction in enumerate(DATA_DIRECTIONS)
    }


def lost_share(entry: Entry, jobs: int | None) -> float:
    """Of its I/Os, those that moved no data. Reads from a drive that has gone end at once, and without an error."""
    options = entry.options
    # A group keeps only the last section's options. The text output lists those of all.
    clones = whole_number(options.get("numjobs", "1")) or 1
    is_group = jobs not in (1, clones) or (entry.job_seconds or 0) > 1.01 * clones * entry.runtime_s + 0.005
    if entry.has_short_ios or (is_group and entry.own_options is not None) or not _UNEVEN_BLOCKS.isdisjoint(options):
        return 0.0
    listed = options.get("bssplit") or options.get("bsrange") or options.get("bs")
    if listed is None and entry.own_options is None:
        return 0.0
    fields = re.split("[-:,]", re.sub(r"/\d*", "", listed or ""))
    smallest = min(fio_size(field or _DEFAULTS["bs"], options.get("kb_base")) or 0 for field in fields)
    in_flight = (entry.depth or whole_number(options.get("iodepth", "")) or 1) * (jobs or 1)
    is_sure = not {"bs", "bsrange", "bssplit"}.isdisjoint(entry.own_options or ())
    for stats in filter(None, map(entry.stats.get, DATA_DIRECTIONS)):
        if not stats.ios or not stats.io_bytes or not smallest:
            continue
        share = 1 - (stats.io_bytes / smallest + in_flight) / stats.ios
        # A size from [global] may not be this job's, and is not held against I/O that fits another.
        if share > (_LOST_IF_ROUNDED if entry.own_options is None else _LOST) and (
            is_sure or (stats.io_bytes % stats.ios and _confirmed_size(stats, None, entry) is None)
        ):
            return share
    return 0.0


def _confirmed_size(stats: IoStats, stated: int | None, entry: Entry) -> int | None:
    count = stats.ios or (stats.iops or 0) * stats.runtime_s
    if not count or not stats.io_bytes or entry.error:
        return stated
    if (seen := stats.io_bytes / count) == stated:
        return stated
    # I/Os in flight when a ramp ends add bytes but no count, and some formats cut IOPS to whole numbers.
    in_flight = (entry.depth or 1) * (entry.jobs or whole_number(entry.options.get("numjobs", "")) or 1)
    slack = 0.02 + ((in_flight + 1) / count if stats.ios else 1 / (stats.iops or 1))
    if stated and abs(seen - stated) <= slack * stated:
        return stated
    power: int = 2 ** max(0, round(math.log2(seen)))
    if abs(seen - power) <= min(slack, 0.1) * power and (stats.ios or (stats.iops or 0) >= 50):
        return power
    return int(seen) if stats.ios and seen % 512 == 0 else None
