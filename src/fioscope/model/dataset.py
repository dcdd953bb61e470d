"""Everything that was read from the input."""

from collections.abc import Mapping
from typing import NamedTuple

from fioscope.model.logs import LogAssumptions
from fioscope.model.point import Point, Problem, Value

Facts = Mapping[str, Value]


class Circumstances(NamedTuple):
    """The machine and the drive behind one label of a fioscope run."""

    label: str
    facts: Facts


class Dataset(NamedTuple):
    points: tuple[Point, ...]
    problems: tuple[Problem, ...] = ()
    circumstances: tuple[Circumstances, ...] = ()
    assumptions: LogAssumptions = LogAssumptions()

    def labelled(self, label: str) -> "Dataset":
        return self._replace(
            points=tuple(point for point in self.points if point.label == label),
            circumstances=tuple(record for record in self.circumstances if record.label == label),
        )

    def relabelled(self, label: str) -> "Dataset":
        return self._replace(
            points=tuple(point._replace(label=label) for point in self.points),
            circumstances=tuple(record._replace(label=label) for record in self.circumstances),
        )
