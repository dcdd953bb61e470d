"""Everything that was read from the input."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from fioscope.model.logs import LogAssumptions, Source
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
    supporting: tuple[Point, ...] = ()
    """The probes and preparation behind the points."""
    labels: tuple[str, ...] = ()
    """All that were read, selected or not, so that each keeps its colour."""
    job_files: tuple[Source, ...] = ()
    """The plans and job files of fioscope's runs."""

    def narrowed(self, points: Sequence[Point]) -> "Dataset":
        """These of its points, with what belongs to their labels."""
        labels, ids = {point.label for point in points}, {point.id for point in points}
        others = (point for point in self.points if point.role in ("probe", "prepare") and point.id not in ids)
        return self._replace(
            points=tuple(points),
            labels=self.labels or tuple(dict.fromkeys(point.label for point in self.points)),
            circumstances=tuple(record for record in self.circumstances if record.label in labels),
            supporting=tuple(point for point in (*self.supporting, *others) if point.label in labels),
        )

    def labelled(self, label: str) -> "Dataset":
        return self._replace(
            points=tuple(point for point in self.points if point.label == label),
            circumstances=tuple(record for record in self.circumstances if record.label == label),
            supporting=tuple(point for point in self.supporting if point.label == label),
        )

    def relabelled(self, label: str) -> "Dataset":
        return self._replace(
            points=tuple(point._replace(label=label) for point in self.points),
            circumstances=tuple(record._replace(label=label) for record in self.circumstances),
            supporting=tuple(point._replace(label=label) for point in self.supporting),
        )
