"""How parameters are named, ordered and told apart wherever points are shown side by side."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from fioscope.model.point import Params, Point, Value
from fioscope.model.units import counted, format_bandwidth, format_number, format_size

LOAD_KEYS = ("iodepth", "numjobs")
CORE_KEYS = ("rw", "rwmixread", "bs", *LOAD_KEYS, "hosts")
BATCH_KEYS = ("iodepth_batch", "iodepth_batch_complete_max")
TIME_KEYS = ("runtime", "ramp_time")
OFFERED_KEYS = ("offered_iops", "offered_bw_bytes")
PEAK = "peak"
"""A parameter of the views that `with_peaks` makes."""
TARGET_KEYS = ("filename", "directory", "uri", "rbdname")
"""They say what was measured."""
SIZE_KEYS = frozenset({"bs", "size", "io_size", "offset", "offset_increment", "filesize"})

MODE_NAMES = {
    "read": "sequential read",
    "write": "sequential write",
    "rw": "sequential read/write",
    "randread": "random read",
    "randwrite": "random write",
    "randrw": "random read/write",
    "trim": "sequential trim",
    "randtrim": "random trim",
    "trimwrite": "sequential trim/write",
    "randtrimwrite": "random trim/write",
}
TEST_NAMES = {
    "putc": "writing bytes", "put_block": "writing blocks", "rewrite": "rewriting", "getc": "reading bytes",
    "get_block": "reading blocks", "seeks": "seeks", "seq_create": "creating files in order",
    "seq_stat": "stat of files in order", "seq_del": "deleting files in order",
    "ran_create": "creating files at random", "ran_stat": "stat of files at random",
    "ran_del": "deleting files at random",
}  # fmt: skip
"""bonnie++'s."""
MIXED_MODES = frozenset({"rw", "randrw"})
_KEY_NAMES = {
    "iodepth": "Queue depth",
    "numjobs": "Jobs",
    "offered_iops": "Offered load",
    "bs": "Block size",
    "rw": "Mode",
    "rwmixread": "Reads in the mix (%)",
    "label": "Label",
    "host": "Host",
    "hosts": "Hosts",
    "direction": "Direction",
    "test": "Test",
    "device": "Device",
}

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


def group_by(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    """Groups in order of first appearance."""
    groups: dict[Key, list[Item]] = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def value_order(value: Value) -> tuple[int, float, str]:
    """Sort key: numbers, then text, then unknown."""
    if value is None:
        return 2, 0, ""
    return (1, 0, value) if isinstance(value, str) else (0, value, "")


def key_name(key: str) -> str:
    return _KEY_NAMES.get(key, key)


def format_value(key: str, value: Value) -> str:
    if value is None:
        return "?"
    if key == "offered_iops" and isinstance(value, float):
        return format_number(value)
    return format_size(value) if key in SIZE_KEYS and isinstance(value, int) else str(value)


def describe(params: Params, keys: Sequence[str] = CORE_KEYS) -> str:
    """The known values of these keys in words: "4 KiB random read, depth 8, 1 job"."""
    known = {key: value for key in keys if (value := params.get(key)) is not None}
    if "direction" in known and (
        "test" in known or known.get("rw") in (known["direction"], f"rand{known['direction']}")
    ):
        del known["direction"]  # the mode or the test says it
    if list(keys) == ["hosts"] and known.get("hosts") == 1:  # beside other words, one host goes without saying
        return "1 host"
    if known.pop("offered_iops", None):
        known["offered"] = offered_load(params)
    pattern = []
    if "bs" in known:
        pattern.append(format_value("bs", known.pop("bs")))
    if "rw" in known:
        mode = str(known.pop("rw"))
        pattern.append(MODE_NAMES.get(mode, mode))
    phrases = [" ".join(pattern), *(_phrase(key, value) for key, value in known.items())]
    return ", ".join(filter(None, phrases))


def _phrase(key: str, value: Value) -> str:
    if key == "iodepth":
        return f"depth {value}"
    if key == "offered":
        return f"{value} offered"
    if key == "iodepth_batch":
        return f"in batches of {value}"
    if key == PEAK and value == 1:
        return "at its peak"
    if key == "rwmixread":
        return f"{value} % reads"
    if key == "numjobs" and isinstance(value, int):
        return counted(value, "job")
    if key == "direction":
        return "total" if value == "total" else f"{value}s"
    if key == "test":
        return TEST_NAMES.get(str(value), f"test={value}")
    if key in ("host", "device", "tool", "note"):
        return str(value)
    if key == "stream":
        return "with other I/O beside it" if value == 1 else "beside other I/O"
    if key == "hosts":
        return "" if value == 1 else f"{value} hosts"
    return f"{key}={format_value(key, value)}"


def workload_keys(points: Sequence[Point], with_tags: bool = False) -> list[str]:
    """The core keys, and any other parameter that alone tells two points of one label apart.

    Tags and the times that fioscope chose tell runs apart, not workloads, so they count only
    where every point must be named.
    """
    keys = list(CORE_KEYS)
    keys += ["offered_iops"] * any(map(is_fixed_load, points))
    keys += [key for key in ("stream", PEAK) if any(key in point.params for point in points)]
    views = ("host", "direction")  # a view may be all that is left of its point, and must still be named
    keys += [key for key in views if points and key in points[0].params]
    if tools := [point.params for point in points if not point.is_fio]:
        keys += ["tool"] * (len({point.params.get("tool") for point in points}) > 1)
        keys += [key for key in ("test", "device") if any(key in params for params in tools)]
    alike = _alike(points, ["label", "role", *keys])
    untold = [point for group in alike for point in group]
    ignored = (
        set() if with_tags else {*chosen_keys(untold, TIME_KEYS), *(key for each in untold for key in each.run.tags)}
    )
    for key in dict.fromkeys(key for point in untold for key in point.params):
        if key not in ignored and any(len({point.params.get(key) for point in group}) > 1 for group in alike):
            keys.append(key)
            alike = [smaller for group in alike for smaller in _alike(group, [key])]
    return keys


def _alike(points: Sequence[Point], keys: Sequence[str]) -> list[list[Point]]:
    groups = group_by(points, lambda point: tuple(map(point.value, keys)))
    return [group for group in groups.values() if len(group) > 1]


def in_flight(point: Point) -> int | None:
    """As asked for: depth times jobs times hosts."""
    depth, jobs, hosts = point.params.get("iodepth"), point.params.get("numjobs"), point.params.get("hosts")
    return depth * jobs * hosts if isinstance(depth, int) and isinstance(jobs, int) and isinstance(hosts, int) else None


def offered_load(params: Params) -> str:
    """In the unit in which it was given."""
    if isinstance(bandwidth := params.get("offered_bw_bytes"), int):
        return format_bandwidth(bandwidth)
    iops = params.get("offered_iops")
    return (
        f"{iops:,} IOPS" if isinstance(iops, int) else f"{format_number(iops)} IOPS" if isinstance(iops, float) else "?"
    )


def is_paced(point: Point) -> bool:
    """Whether a rate was asked of any of its jobs."""
    if point.params.keys().isdisjoint(("offered_iops", "rate", "rate_iops")):
        return False
    return bool("offered_iops" in point.params or point.option("rate") or point.option("rate_iops"))


def is_fixed_load(point: Point) -> bool:
    """Whether it ran with fioscope's own `--rate`."""
    params = point.params
    return "offered_iops" in params and "rate" not in params and "rate_iops" not in params


def chosen_keys(points: Sequence[Point], among: Sequence[str] = LOAD_KEYS) -> list[str]:
    """Those that fioscope chose, as a depth to carry a rate or a time to suit the drive. They set no workload apart."""
    return [key for key in among if points and all(key in str(point.step.get("chosen")) for point in points)]


def misses_rate(point: Point) -> bool:
    return any(doubt.kind == "rate-not-met" for doubt in point.caveats)
