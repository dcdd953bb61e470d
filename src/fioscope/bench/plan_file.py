"""Plans as TOML, both ways. docs/plans.md describes the format."""

import math
import os
import tomllib
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from importlib import resources
from itertools import starmap
from pathlib import Path
from typing import Any, TypeVar

import tomli_w

from fioscope.bench.job import Section
from fioscope.bench.job_file import read_job_file
from fioscope.bench.known_options import resolved_option
from fioscope.bench.plan import Plan, TargetSpec
from fioscope.bench.settings_file import read_settings
from fioscope.bench.steps import AXES, Sweep, axis_value
from fioscope.model.errors import UsageError, did_you_mean
from fioscope.model.finding import FALSE_FIGURES
from fioscope.model.point import OWN_KEYS, Value
from fioscope.model.units import parse_duration, parse_size, short_size
from fioscope.model.workload import CORE_KEYS
from fioscope.readers.fio_options import fio_size, whole_number

FORMAT = 1
MOST_REPEATS = 1000

_STEP_SETTINGS = (*AXES, "runtime", "ramp", "set", "expect")
_PLAN_KEYS = (
    "format",
    "description",
    "size",
    "repeat",
    "parallel",
    "writes_optional",
    "tags",
    "targets",
    "steps",
    *_STEP_SETTINGS,
)
_STEP_KEYS = ("kind", *_STEP_SETTINGS, "job", "sections")
_PERMISSIONS = ("destructive", "yes", "allow_option", "allow-option", "allow_options")
_TYPE_NAMES = {str: "text in quotes", int: "a whole number", bool: "true or false", list: "a list", dict: "a table"}

Parsed = TypeVar("Parsed")


class _Table:
    """A TOML table that knows where it stands, so that errors can name the key."""

    def __init__(self, content: Any, place: str, known: tuple[str, ...] | None) -> None:
        if not isinstance(content, dict):
            raise UsageError(f"{place.rstrip('.')} must be a table.")
        self.content: dict[str, Any] = content
        self.place = place
        for key in content if known is not None else ():
            if key in _PERMISSIONS:
                raise UsageError(
                    f"{place}{key}: a plan cannot give permission; put --{key.replace('_', '-')} on the command line."
                )
            if known and key not in known:
                hint = did_you_mean(key, known) or f" Known: {', '.join(known)}."
                raise UsageError(
                    f"{place}{key} is not a known key.{hint}{' Other fio options go under `set`.' * ('set' in known)}"
                )

    def get(self, key: str, kind: type[Parsed], default: Parsed) -> Parsed:
        value = self.content.get(key, default)
        if type(value) is not kind:
            raise UsageError(f"{self.place}{key} must be {_TYPE_NAMES[kind]}, not {value!r}.")
        return value

    def each(self, key: str, parse: Callable[[str], Parsed], commas: bool = False) -> list[Parsed]:
        """A value or a list of values."""
        found = self.content.get(key, [])
        values = (
            found if isinstance(found, list) else found.split(",") if commas and isinstance(found, str) else [found]
        )
        try:
            if (key in self.content and not values) or not all(
                isinstance(value, str | int | float) for value in values
            ):
                raise UsageError("give a value, or a list of values.")
            return [parse(str(int(value) if isinstance(value, bool) else value)) for value in values]
        except UsageError as error:
            raise UsageError(f"{self.place}{key}: {error}") from error

    def one(self, key: str, parse: Callable[[str], Parsed]) -> Parsed | None:
        values = self.each(key, parse)
        if len(values) > 1:
            raise UsageError(f"{self.place}{key} takes one value, not a list.")
        return values[0] if values else None

    def tables(self, key: str, known: tuple[str, ...], shorthand: str | None = None) -> list["_Table"]:
        return [
            _Table(
                {shorthand: item} if shorthand and isinstance(item, str) else item,
                f"{self.place}{key}[{number}].",
                known,
            )
            for number, item in enumerate(self.get(key, list, []), start=1)
        ]

    def table(self, key: str) -> "_Table":
        return _Table(self.content.get(key, {}), f"{self.place}{key}.", None)


def preset_names() -> list[str]:
    files = resources.files("fioscope.bench") / "presets"
    return sorted(file.name.removesuffix(".toml") for file in files.iterdir() if file.name.endswith(".toml"))


def preset_text(name: str) -> str:
    if name not in (names := preset_names()):
        raise UsageError(f"There is no preset {name!r}.{did_you_mean(name, names)} Choose from {', '.join(names)}.")
    return (resources.files("fioscope.bench") / "presets" / f"{name}.toml").read_text(encoding="utf-8")


def read_preset(name: str) -> Plan:
    return plan_from(tomllib.loads(preset_text(name)), Path(f"{name}.toml"))


def read_plan(path: Path) -> Plan:
    try:
        content = tomllib.loads(read_settings(path))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}. `fioscope presets quick` prints an example.") from error
    return plan_from(content, path)


def plan_from(content: Mapping[str, Any], path: Path) -> Plan:
    """Paths in a plan are relative to its own folder."""
    try:
        if type(stated := content.get("format")) is int and stated > FORMAT:
            raise UsageError(f"it is in format {stated}, and this fioscope reads format {FORMAT}; upgrade fioscope.")
        top = _Table(content, "", _PLAN_KEYS)
        top.get("format", int, FORMAT)
        steps = top.tables("steps", _STEP_KEYS)
        if not steps and top.content.keys().isdisjoint(_STEP_SETTINGS):
            raise UsageError("it has nothing to run; add a [[steps]] table.")
        if not 1 <= (repeat := top.get("repeat", int, 1)) <= MOST_REPEATS:
            raise UsageError(f"repeat must be from 1 to {MOST_REPEATS}.")
        return Plan(
            tuple(_sweep(step, top, path.parent) for step in steps or [top]),
            tuple(
                _target(table, path.parent)
                for table in top.tables("targets", ("path", "label", "tags", "read_only"), "path")
            ),
            top.get("description", str, ""),
            top.one("size", positive_size),
            repeat,
            top.get("parallel", bool, False),
            _tags(top.table("tags")),
            top.get("writes_optional", bool, False),
        )
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from error


def positive_size(text: str) -> int:
    if (size := parse_size(text)) < 512:
        raise UsageError(f"{text} is {size} bytes; give a size with its unit, like 512M or 4G.")
    return size


def positive_duration(text: str) -> float:
    if (seconds := parse_duration(text)) < 0.01:
        raise UsageError(f"{text} is too short to measure anything; give at least 10ms.")
    return seconds


def check_tag(key: str) -> None:
    if key in OWN_KEYS or key in (*CORE_KEYS, "tool", "target", "size", "runtime") or not key.strip():
        raise UsageError(f"{key!r} cannot be a tag, since it means something else; choose another name.")


def _sweep(step: _Table, top: _Table, folder: Path) -> Sweep:
    if (kind := step.get("kind", str, "sweep")) != "sweep":
        raise UsageError(f"{step.place}kind: there is no kind of step {kind!r}; the only one is 'sweep'.")
    axes = _axes(top) | _axes(step)
    sections = tuple(
        Section(table.get("name", str, "job"), dict(starmap(resolved_option, _pairs(table.table("options")))))
        for table in step.tables("sections", ("name", "options"))
    )
    if job_file := step.get("job", str, ""):
        sections += read_job_file(folder / job_file)
    runtime_s = step.one("runtime", positive_duration) or top.one("runtime", positive_duration)
    ramp_s = (step if "ramp" in step.content else top).one("ramp", parse_duration)
    expect = dict.fromkeys(kind for table in (top, step) for kind in table.each("expect", _expectable))
    return Sweep(axes, sections, runtime_s, ramp_s, tuple(expect))


def _expectable(kind: str) -> str:
    if kind not in FALSE_FIGURES:
        raise UsageError(
            f"{kind!r} cannot be expected.{did_you_mean(kind, FALSE_FIGURES)} Choose from {', '.join(FALSE_FIGURES)}."
        )
    return kind


def _axes(table: _Table) -> dict[str, tuple[str, ...]]:
    named = {key: tuple(table.each(key, partial(axis_value, key), commas=True)) for key in AXES if key in table.content}
    return named | swept_options(_pairs(table.table("set")))


def _pairs(table: _Table) -> list[tuple[str, str]]:
    return [(key, value) for key in table.content for value in table.each(key, str)]


def swept_options(pairs: Iterable[tuple[str, str]]) -> dict[str, tuple[str, ...]]:
    """A key that comes several times, under whatever name, is swept."""
    options: dict[str, tuple[str, ...]] = {}
    for key, value in starmap(resolved_option, pairs):
        options[key] = (*options.get(key, ()), value)
    if "bs" in options and "kb_base" not in options:  # spelled like --bs, so that equal sizes are one point
        options["bs"] = tuple(str(fio_size(text) or text) for text in options["bs"])
    return options


def _target(table: _Table, folder: Path) -> TargetSpec:
    if not (path := table.get("path", str, "")):
        raise UsageError(f"{table.place}path is missing.")
    return TargetSpec(
        path if "://" in path else os.path.join(folder.absolute(), os.path.expanduser(path)),
        table.get("label", str, "") or None,
        _tags(table.table("tags")),
        table.get("read_only", bool, False),
    )


def _tags(table: _Table) -> dict[str, Value]:
    tags: dict[str, Value] = {}
    for key, value in table.content.items():
        check_tag(key)
        if isinstance(value, dict | list):
            raise UsageError(f"{table.place}{key} must be text or a number.")
        tags[key] = value if type(value) is int or (type(value) is float and math.isfinite(value)) else str(value)
    return tags


def plan_content(plan: Plan) -> dict[str, Any]:
    """What `plan_from` turns back into the same plan."""
    return _stated(
        format=FORMAT,
        description=plan.description,
        size=plan.size and short_size(plan.size),
        repeat=plan.repeat,
        parallel=plan.parallel,
        writes_optional=plan.writes_optional,
        tags=dict(plan.tags),
        targets=[
            _stated(path=spec.path, label=spec.label, read_only=spec.read_only, tags=dict(spec.tags))
            for spec in plan.targets
        ],
        steps=list(map(_sweep_content, plan.steps)),
    )


def _sweep_content(step: Sweep) -> dict[str, Any]:
    named, others = {}, {}
    for key, values in step.axes.items():
        try:
            is_axis = key in AXES and all(axis_value(key, value) == value for value in values)
        except UsageError:  # from --set, in a syntax that only fio knows
            is_axis = False
        if is_axis:
            named[key] = [short_size(int(value)) if key == "bs" else whole_number(value) or value for value in values]
        else:
            others[key] = list(values)
    return _stated(
        kind="sweep",
        **{key: values if len(values) > 1 else values[0] for key, values in named.items()},
        runtime=step.runtime_s and f"{step.runtime_s:.15g}s",
        ramp=None if step.ramp_s is None else f"{step.ramp_s:.6f}s",
        expect=list(step.expect),
        set=others,
        sections=[{"name": name, "options": dict(options)} for name, options in step.sections],
    )


def _stated(**content: Any) -> dict[str, Any]:
    return {key: value for key, value in content.items() if value}


def plan_text(plan: Plan) -> str:
    return "# Repeat this run with: fioscope run --plan plan.toml\n" + tomli_w.dumps(plan_content(plan))
