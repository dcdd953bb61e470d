"""Doubts and drives as a manifest holds them, both ways. Each reader here also takes the plainer, older form."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from fioscope.model.doubts import CATALOGUE, SEVERITIES, Doubt
from fioscope.model.point import Params
from fioscope.model.run import MEMORY_FILESYSTEMS
from fioscope.model.storage.drive import Drive

_LINK = re.compile(r"(\w+)(?:, ([\d.]+) G\w*(?:/s)?(?:.* x(\d+))?)?")


def doubts_record(doubts: Iterable[Doubt]) -> dict[str, Any]:
    """`caveats` has the kind and whole message of each, and `doubts` the parts of each in the same order."""
    listed = list(doubts)
    parts = [{"reason": each.reason, "advice": each.advice, "severity": each.severity} for each in listed]
    return {"caveats": list(map(list, listed)), "doubts": parts}


def stored_doubts(record: Mapping[str, Any]) -> list[Doubt]:
    pairs = record.get("caveats", ())
    found = []
    for (kind, message), parts in zip(pairs, record.get("doubts") or [{}] * len(pairs), strict=True):
        usual = CATALOGUE[kind].severity if kind in CATALOGUE else "caution"  # a later version may know more kinds
        severity = parts["severity"] if parts.get("severity") in SEVERITIES else usual
        found.append(
            Doubt(str(kind), str(parts.get("reason", message)), str(parts.get("advice", "")), severity=severity)
        )
    return found


def migrated(doubt: Doubt, facts: Params) -> Doubt:
    """A manifest without severities does not tell a file system in memory from one that may have cached."""
    if doubt.kind == "cache" and facts.get("filesystem") in MEMORY_FILESYSTEMS:
        return Doubt(doubt.kind, doubt.reason, doubt.advice, severity="not-storage")
    return doubt


def record_of(value: Any) -> Any:
    """A named tuple of the model, such as a drive, as JSON holds it."""
    if hasattr(value, "_asdict"):
        return {key: record_of(field) for key, field in value._asdict().items()}
    return list(map(record_of, value)) if isinstance(value, tuple) else value


def stored(kind: Any, value: Any) -> Any:
    """The reverse, led by the model's annotations. A field that is not there keeps its default."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return None if value is None else stored(arguments[0], value)
    if origin is tuple:
        return tuple(stored(arguments[0], each) for each in value or ())
    if origin is Mapping:
        return {str(key): stored(arguments[1], each) for key, each in value.items()}
    if hasattr(kind, "_fields"):
        given = ((key, hint) for key, hint in _hints(kind).items() if value and value.get(key) is not None)
        return kind(**{key: stored(hint, value[key]) for key, hint in given})
    return str(value) if origin is Literal else kind(value)


_hints = cache(get_type_hints)


def stored_drive(target: Mapping[str, Any]) -> Drive:
    drive: Drive = stored(Drive, target.get("drive") or _record_from_facts(target["facts"]))
    return drive


def stored_drives(target: Mapping[str, Any]) -> tuple[Drive, ...]:
    """A manifest without `drives` knows only the device on top."""
    if "drives" not in target:
        drive = stored_drive(target)
        return (drive,) if drive.link else ()
    return tuple(stored(Drive, record) for record in target["drives"] or ())


def with_later_health(drive: Drive, readings: Iterable[Drive], was_running: bool) -> Drive:
    """A drive is known by its serial number, since its name may be another after a restart."""
    for later in readings:
        is_same = later.serial == drive.serial if later.serial and drive.serial else later.device == drive.device
        if is_same and later.host == drive.host and later.health:
            return drive._replace(health=drive.health.then(later.health, was_running) if drive.health else later.health)
    return drive


def _record_from_facts(facts: Mapping[str, Any]) -> dict[str, Any]:
    """A manifest without `drive` has only the words that people read."""
    rotation, link = str(facts.get("rotation") or ""), _LINK.match(str(facts.get("link") or ""))
    rpm = re.match(r"\d{1,6}", rotation)
    return {
        **facts,
        "rotates": rotation != "solid state" if rotation else None,
        "rpm": rpm and rpm[0],
        "link": link and {"kind": link[1], "bits_per_s": link[2] and float(link[2]) * 1e9, "lanes": link[3]},
        "has_write_cache": {"write back": True, "write through": False}.get(str(facts.get("write_cache"))),
    }
