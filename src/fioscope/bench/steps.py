"""A step of a plan yields its next workload from the results so far. A sweep is the simplest."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise, product, starmap
from typing import Protocol

from fioscope.bench.job import Section, Workload
from fioscope.model.errors import UsageError, did_you_mean
from fioscope.model.point import Point
from fioscope.model.units import parse_size
from fioscope.model.workload import MIXED_MODES, MODE_NAMES
from fioscope.readers.fio_options import is_on, mode_of, whole_number

MOST_POINTS = 20_000
AXIS_DEFAULTS = {"rw": "randread", "bs": "4096", "iodepth": "1", "numjobs": "1"}
AXES = (*AXIS_DEFAULTS, "rwmixread")
_AXIS_RANGES = {"iodepth": (1, 65536), "numjobs": (1, 4096), "rwmixread": (0, 100)}

Axes = Mapping[str, tuple[str, ...]]
"""The values to sweep, by fio option."""


class Step(Protocol):
    def outline(self) -> Sequence[Workload]:
        """What it expects to run, for the estimate of time and the first safety check."""

    def next_workload(self, results: Sequence[Sequence[Point]]) -> Workload | None:
        """Given the points of each workload that it has yielded. The same results must give the same answer."""


@dataclass(frozen=True)
class Sweep:
    """Every combination of the axes' values, on our defaults or on the sections of a job file."""

    axes: Axes = field(default_factory=dict)
    sections: tuple[Section, ...] = ()
    runtime_s: float | None = None
    ramp_s: float | None = None
    expect: tuple[str, ...] = ()

    def outline(self) -> Sequence[Workload]:
        return self._workloads

    def next_workload(self, results: Sequence[Sequence[Point]]) -> Workload | None:
        return self._workloads[len(results)] if len(results) < len(self._workloads) else None

    @cached_property
    def _workloads(self) -> list[Workload]:
        axes = {key: (value,) for key, value in AXIS_DEFAULTS.items() if not self.sections} | dict(self.axes)
        stages = _stages(self.sections)
        if (count := math.prod(map(len, axes.values())) * len(stages)) > MOST_POINTS:
            raise UsageError(f"That sweep has {count:,} points, and the limit is {MOST_POINTS:,}; give fewer values.")
        distinct = {}
        for values in product(*axes.values()):
            options = dict(zip(axes, values, strict=True))
            if "rw" in options and mode_of(options["rw"]) not in MIXED_MODES:
                options.pop("rwmixread", None)
            distinct[tuple(options.items())] = options
        return [
            Workload(options, self.sections, stage, self.runtime_s, self.ramp_s, expect=self.expect)
            for options in distinct.values()
            for stage in stages
        ]


def _stages(sections: Sequence[Section]) -> list[range]:
    """Sections behind a stonewall get a run of fio of their own, so that each point is saved as it ends."""
    walls = [index for index, section in enumerate(sections) if index and is_on(section.options, "stonewall")]
    return list(starmap(range, pairwise([0, *walls, len(sections)])))


def axis_value(key: str, text: str) -> str:
    """One value of --rw, --bs, --iodepth, --numjobs or --rwmixread, checked and in one spelling."""
    text = text.strip()
    if key == "rw":
        if not re.fullmatch(r"\w+(?::-?\w+)?", text) or mode_of(text) not in MODE_NAMES:
            raise UsageError(
                f"{text!r} is not a mode.{did_you_mean(text, MODE_NAMES)} Choose from {', '.join(MODE_NAMES)}."
            )
        return "".join((mode_of(text), *text.partition(":")[1:]))
    if key == "bs":
        if not (size := parse_size(text)):
            raise UsageError("a block size cannot be 0.")
        return str(size)
    low, high = _AXIS_RANGES[key]
    if (number := whole_number(text)) is None or not low <= number <= high:
        raise UsageError(f"{text!r} is not a whole number from {low} to {high}.")
    return str(number)
