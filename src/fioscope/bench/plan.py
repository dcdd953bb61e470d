"""A plan: what to run on which targets. It can ask for writes, but never permit them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from fioscope.bench.steps import Axes, Sweep
from fioscope.model.point import Value


@dataclass(frozen=True)
class TargetSpec:
    path: str
    label: str | None = None
    tags: Mapping[str, Value] = field(default_factory=dict)
    read_only: bool = False
    """Leave out the workloads that write."""


@dataclass(frozen=True)
class Plan:
    steps: tuple[Sweep, ...]
    targets: tuple[TargetSpec, ...] = ()
    description: str = ""
    size: int | None = None
    repeat: int = 1
    parallel: bool = False
    tags: Mapping[str, Value] = field(default_factory=dict)
    writes_optional: bool = False
    """On a target that may not be written, run the reads alone instead of refusing."""


@dataclass(frozen=True)
class Overrides:
    """What flags change in a preset, a plan or a job file."""

    targets: Sequence[TargetSpec] = ()
    axes: Axes = field(default_factory=dict)
    runtime_s: float | None = None
    ramp_s: float | None = None
    size: int | None = None
    repeat: int | None = None
    parallel: bool = False
    tags: Mapping[str, Value] = field(default_factory=dict)


def overridden(plan: Plan, flags: Overrides) -> Plan:
    steps = [
        replace(
            step,
            axes={**step.axes, **flags.axes},
            runtime_s=flags.runtime_s or step.runtime_s,
            ramp_s=step.ramp_s if flags.ramp_s is None else flags.ramp_s,
        )
        for step in plan.steps
    ]
    planned = {spec.path: spec for spec in plan.targets}
    targets = [
        replace(known := planned.get(spec.path, spec), label=spec.label or known.label) for spec in flags.targets
    ]
    return replace(
        plan,
        steps=tuple(_without_repeats(steps) if flags.axes else steps),
        targets=tuple(targets) or plan.targets,
        size=flags.size or plan.size,
        repeat=flags.repeat or plan.repeat,
        parallel=flags.parallel or plan.parallel,
        tags={**plan.tags, **flags.tags},
        writes_optional=plan.writes_optional and "rw" not in flags.axes,
    )


def _without_repeats(steps: Sequence[Sweep]) -> list[Sweep]:
    """An axis that is overridden can make several steps ask for the same point."""
    seen: set[object] = set()
    kept = []
    for step in steps:
        if step.sections:
            kept.append(step)
            continue
        points = {(frozenset(each.options.items()), each.runtime_s): each.options for each in step.outline()}
        if seen.isdisjoint(points):
            kept.append(step)
        else:
            fresh = (options for point, options in points.items() if point not in seen)
            kept += [replace(step, axes={key: (value,) for key, value in options.items()}) for options in fresh]
        seen.update(points)
    return kept
