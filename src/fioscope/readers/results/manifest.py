"""The journal of a result folder: one JSON object a line, only ever appended to. See docs/reference/results.md."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from sys import intern
from typing import Any

from fioscope.model.doubts import Doubt
from fioscope.model.errors import UnreadableError, UsageError
from fioscope.model.point import Role, Status, Value
from fioscope.model.storage.drive import Drive, Link
from fioscope.model.storage.rated import NOT_RATED, Rated, parse_rated
from fioscope.model.storage.stack import Layer, Throttle
from fioscope.readers.results.records import (
    migrated,
    stored,
    stored_doubts,
    stored_drive,
    stored_drives,
    with_later_health,
)
from fioscope.readers.results.responses import StreamResponse, stored_responses

FORMAT = 1
MANIFEST_NAME = "manifest.jsonl"
REPORT_NAME = "fio.json"
PROGRESS_NAME = "progress.csv"
PROGRESS_COLUMNS = (
    "time_ms",
    *(f"{direction}_{figure}" for direction in ("read", "write", "trim") for figure in ("ios", "bytes", "lat_ns")),
)

_ROLES = ("measure", "probe", "prepare", "rehearsal")
_PLAIN = frozenset({str, int, float, bool, type(None)})
_FOLDER = re.compile(r"(?!\.)[\w.+=-]+/(?!\.)[\w.+=-]+")


@dataclass
class TargetRecord:
    name: str
    """That of its folder."""
    path: str
    label: str | None
    identity: dict[str, Value]
    facts: dict[str, Value]
    tags: dict[str, Value]
    drive: Drive
    hosts: tuple[str, ...]
    """Empty for a run on the machine itself."""
    drives: tuple[Drive, ...] = ()
    layers: tuple[Layer, ...] = ()
    network: Link | None = None
    throttle: Throttle = field(default_factory=Throttle)


@dataclass
class Attempt:
    """One start of fio."""

    key: str
    """The same for every attempt at the same job of the plan."""
    folder: str
    target: int
    role: Role
    repeat: int
    batch: int
    """Shared by attempts that loaded several targets at once."""
    params: dict[str, Value]
    caveats: list[Doubt]
    expected: frozenset[str]
    status: Status | None = None
    """None if it never ended."""
    message: str | None = None
    step: dict[str, Value] = field(default_factory=dict)
    is_skipped: bool = False
    lacks_hosts: bool = False
    required: tuple[str, ...] = ()
    responses: list[StreamResponse] = field(default_factory=list)

    def add(self, event: Mapping[str, Any]) -> None:
        self.caveats += stored_doubts(event)
        self.responses += stored_responses(event)
        self.step.update(_values(event.get("step", {})))


@dataclass
class Manifest:
    plan: dict[str, Any]
    system: dict[str, Value]
    targets: list[TargetRecord]
    attempts: dict[str, Attempt] = field(default_factory=dict)
    """The latest for each key, in the order in which they started."""
    starts: int = 0
    damaged_lines: list[int] = field(default_factory=list)

    @property
    def rated(self) -> Rated:
        try:
            return parse_rated(self.plan.get("rated", {}).items())
        except (UsageError, AttributeError):  # the figures still open
            return NOT_RATED

    def apply(self, event: Mapping[str, Any]) -> None:
        if event["event"] == "start":
            for started in event["attempts"]:
                attempt = _attempt(started, self.starts, len(self.targets))
                attempt.caveats = [migrated(doubt, self.targets[attempt.target].facts) for doubt in attempt.caveats]
                self.attempts.pop(attempt.key, None)
                self.attempts[attempt.key] = attempt
            self.starts += 1
        elif event["event"] == "end":
            for ended in event["attempts"]:
                attempt = self.attempts[ended["key"]]
                attempt.status = _one_of(ended["status"], "ok", "failed", "incomplete")
                attempt.message = ended.get("message") and str(ended["message"])
                attempt.is_skipped = bool(ended.get("skipped"))
                attempt.lacks_hosts = bool(ended.get("lacks_hosts"))
                attempt.add(ended)
        elif event["event"] == "conclusion":
            for concluded in event["attempts"]:
                attempt = self.attempts[concluded["key"]]
                attempt.role = _one_of(concluded["role"], *_ROLES)
                attempt.add(concluded)
        elif event["event"] == "stale":
            for key in event["keys"]:
                self.attempts.pop(key, None)
        elif event["event"] == "facts":
            target = self.targets[event["target"]]
            target.facts.update(_values(event["facts"]))
            readings, was_running = stored(tuple[Drive, ...], event.get("drives")), "resumed" not in event["facts"]
            target.drive = with_later_health(target.drive, readings, was_running)
            target.drives = tuple(with_later_health(drive, readings, was_running) for drive in target.drives)


def is_manifest(head: bytes) -> bool:
    return b'"fioscope"' in head[:200]


def parse_manifest(data: bytes) -> Manifest:
    first, *rest = data.decode("utf-8-sig", errors="replace").split("\n")
    try:
        manifest = _opening(json.loads(first))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise UnreadableError("the first line of the manifest is damaged; fio's own files are still read") from error
    for number, line in enumerate(rest, start=2):
        try:
            event = json.loads(line)
        except (ValueError, RecursionError):  # torn by a kill or a full disk: its event never happened
            continue
        try:
            manifest.apply(event)
        except (ValueError, LookupError, TypeError, AttributeError):
            manifest.damaged_lines.append(number)
    return manifest


def _opening(event: Mapping[str, Any]) -> Manifest:
    if event["format"] > FORMAT:
        raise UnreadableError(
            f"it is in format {event['format']}, from fioscope {event['fioscope']}, and this version reads "
            f"format {FORMAT}; upgrade fioscope"
        )
    targets = [
        TargetRecord(
            str(target["name"]),
            str(target["path"]),
            target["label"] and str(target["label"]),
            identity=_values(target["identity"]),
            facts=_values(target["facts"]),
            tags=_values(target["tags"]),
            drive=stored_drive(target),
            hosts=tuple(map(str, target.get("hosts", ()))),
            drives=stored_drives(target),
            layers=stored(tuple[Layer, ...], target.get("layers")),
            network=stored(Link | None, target.get("network")),
            throttle=stored(Throttle, target.get("throttle")),
        )
        for target in event["targets"]
    ]
    if not all(_FOLDER.fullmatch(f"{target.name}/x") for target in targets):
        raise ValueError("a target's folder has a bad name")
    return Manifest(dict(event["plan"]), _values(event["system"]), targets)


def _attempt(started: Mapping[str, Any], batch: int, targets: int) -> Attempt:
    # `resume` moves these folders, so one must never point outside the result folder.
    if not _FOLDER.fullmatch(started["folder"]) or not 0 <= started["target"] < targets:
        raise ValueError("not an attempt of this run")
    return Attempt(
        str(started["key"]),
        started["folder"],
        int(started["target"]),
        _one_of(started["role"], *_ROLES),
        int(started["repeat"]),
        batch,
        _values(started["params"]),
        stored_doubts(started),
        frozenset(map(str, started.get("expect", ()))),
        step=_values(started.get("step", {})),
        required=tuple(map(str, started.get("require", ()))),
    )


def _one_of(value: Any, *allowed: str) -> Any:
    if value not in allowed:
        raise ValueError(value)
    return value


def _values(mapping: Mapping[str, Any]) -> dict[str, Value]:
    """Each line of a manifest brings its own copy of the keys, which a long history would keep by the million."""
    return {intern(key): value if type(value) in _PLAIN else str(value) for key, value in mapping.items()}
