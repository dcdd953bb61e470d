"""The order in which a plan's workloads run: round by round, so that drift touches every point alike."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from fioscope.bench.job import Workload
from fioscope.bench.plan import Plan
from fioscope.bench.steps import Step
from fioscope.model.point import Point

_Next = Callable[[Step, Sequence[Sequence[Point]]], Workload | None]


class Slot(NamedTuple):
    """A place in the plan, which a resumed run arrives at again."""

    repeat: int
    target: int
    step: int
    position: int
    workload: Workload

    @property
    def key(self) -> str:
        return f"{self.repeat}.{self.target}.{self.step}.{self.position}"


def batches(plan: Plan, points_of: Callable[[Slot], Sequence[Point]]) -> Iterator[list[Slot]]:
    """Slots to run at once. `points_of` is asked for their results when the next batch is wanted."""
    return _batches(plan, lambda step, results: step.next_workload(results), points_of)


def outline(plan: Plan) -> Iterator[list[Slot]]:
    """The batches that the plan expects, before there are any results."""

    def expected(step: Step, results: Sequence[Sequence[Point]]) -> Workload | None:
        workloads = step.outline()
        return workloads[len(results)] if len(results) < len(workloads) else None

    return _batches(plan, expected, lambda _: ())


def _batches(plan: Plan, next_workload: _Next, points_of: Callable[[Slot], Sequence[Point]]) -> Iterator[list[Slot]]:
    everyone = range(len(plan.targets))
    for repeat in range(1, plan.repeat + 1):
        for together in [list(everyone)] if plan.parallel else [[target] for target in everyone]:
            for number, step in enumerate(plan.steps):
                results: dict[int, list[Sequence[Point]]] = {target: [] for target in together}
                while slots := [
                    Slot(repeat, target, number, len(so_far), workload)
                    for target, so_far in results.items()
                    if (workload := next_workload(step, so_far))
                ]:
                    wanted = [
                        slot for slot in slots if not (plan.targets[slot.target].read_only and slot.workload.writes)
                    ]
                    if wanted:
                        yield wanted
                    for slot in slots:
                        results[slot.target].append(points_of(slot))
