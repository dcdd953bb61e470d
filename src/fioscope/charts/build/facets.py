"""Which points a chart shows when they vary in more than it can, and how it says so."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from fioscope.charts.description import Note
from fioscope.model.errors import UsageError
from fioscope.model.point import Params, Point, Value, common_params
from fioscope.model.stats import DIRECTIONS
from fioscope.model.units import counted
from fioscope.model.workload import LOAD_KEYS, chosen_keys, describe, format_value, group_by, value_order, workload_keys
from fioscope.version import __version__


class Facet(NamedTuple):
    """Points that are alike in everything that a panel does not show."""

    params: Params
    points: Sequence[Point]

    def holds(self, point: Point) -> bool:
        return all(point.value(key) == value for key, value in self.params.items() if key != "direction")


def results_only(points: Sequence[Point], direction: str) -> tuple[list[Point], list[Note]]:
    """The points that may be drawn as results, and a note on the others."""
    sound = [point for point in points if point.status == "ok"]
    drawable = [point for point in sound if direction in point.stats]
    unsound = group_by((point for point in points if point.status != "ok"), lambda point: point.status)
    left_out = [counted(len(found), f"{status} point") for status, found in unsound.items()]
    if len(drawable) < len(sound):
        left_out.append(f"{counted(len(sound) - len(drawable), 'point')} with no {direction} figures")
    if not drawable:
        raise UsageError(f"There is nothing to draw: the input holds {' and '.join(left_out)}. See `fioscope table`.")
    return drawable, [Note(f"Left out: {' and '.join(left_out)}.")] if left_out else []


def distinct(points: Iterable[Point], key: str) -> list[Value]:
    """Numbers rise; text keeps the order of the input."""
    values = list(dict.fromkeys(point.value(key) for point in points))
    if key == "direction":
        return [direction for direction in DIRECTIONS if direction in values]
    return values if all(isinstance(value, str) for value in values) else sorted(values, key=value_order)


def facets(points: Sequence[Point], shown: Sequence[str]) -> list[Facet]:
    left_out = {*shown, *chosen_keys(points)}
    keys = [key for key in ("label", *workload_keys(points)) if key not in left_out]
    groups = group_by(points, lambda point: tuple(map(point.value, keys)))
    return [Facet(dict(zip(keys, values, strict=True)), found) for values, found in groups.items()]


def widest(points: Sequence[Point], key: str) -> int:
    """The most values that the key has among points that are otherwise alike."""
    return max(len(distinct(facet.points, key)) for facet in facets(points, [key]))


def swept_keys(points: Sequence[Point]) -> list[str]:
    """The parameters that vary, those with the most values first; depth on a tie."""
    keys = [*LOAD_KEYS, *(key for key in workload_keys(points) if key not in (*LOAD_KEYS, "direction"))]
    chosen = chosen_keys(points)
    varied = (key for key in keys if key not in chosen and len(distinct(points, key)) > 1)
    counts = {key: min(widest(points, key), 1.5 if key == "rw" else math.inf) for key in varied}
    return sorted((key for key, count in counts.items() if count > 1), key=lambda key: -counts[key])


def labels_compete(points: Sequence[Point]) -> bool:
    """Whether several labels have a workload in common, so that they can stand side by side."""
    return len(distinct(points, "label")) > 1 and widest(points, "label") > 1


def describes_labels(points: Sequence[Point], key: str) -> bool:
    """Whether each of several labels has one value of the key, as a drive has one firmware."""
    pairs = {(point.label, point.value(key)) for point in points}
    return key not in ("label", "direction") and 1 < len(pairs) == len(distinct(points, "label"))


def family(facet: Facet) -> tuple[Value, ...]:
    """What is left of a facet without its load."""
    return tuple(value for key, value in facet.params.items() if key not in LOAD_KEYS)


def load(facet: Facet) -> tuple[tuple[int, float, str], ...]:
    return tuple(value_order(facet.params.get(key)) for key in reversed(LOAD_KEYS))


def pick(
    candidates: Sequence[Facet], coverage: Callable[[Facet], int], most: int, both_ends: bool = False
) -> list[Facet]:
    """All if they fit. Otherwise, of each family, the best covered at the lightest load, and its deepest queue."""
    if len(candidates) <= most:
        return _in_order(candidates)
    lightest, deepest = [], []
    for members in group_by(candidates, family).values():
        best = max(map(coverage, members))
        ranked = sorted((facet for facet in members if coverage(facet) == best), key=load)
        lightest.append(ranked[0])
        deepest += [facet for facet in ranked[1:] if load(facet)[0] == load(ranked[0])[0]][-1:]
    chosen = sorted(lightest + (deepest if both_ends else []), key=coverage, reverse=True)[:most]
    return _in_order([facet for facet in candidates if any(facet is other for other in chosen)])


def _in_order(chosen: Sequence[Facet]) -> list[Facet]:
    return [facet for members in group_by(chosen, family).values() for facet in sorted(members, key=load)]


def picked_note(chosen: Sequence[Facet], everything: Sequence[Facet]) -> list[Note]:
    if len(chosen) == len(everything):
        return []
    others = []
    for key in everything[0].params:
        values = {facet.params[key] for facet in everything} - {facet.params[key] for facet in chosen}
        names = [format_value(key, value) for value in sorted(values - {None}, key=value_order)]
        if names:
            others.append(f"{key} {' / '.join(names[:8])}{' / ...' if len(names) > 8 else ''}")
    also = f" Also there: {'; '.join(others)}." if others else ""
    return [Note(f"Showing {len(chosen)} of {len(everything)} workloads.{also}", "Choose with --where.")]


def facet_titles(chosen: Sequence[Facet]) -> tuple[str, list[str]]:
    """Words for what the facets share, and for what sets each apart."""
    shared = common_params([facet.params for facet in chosen])
    own = [key for key in shared if any(facet.params[key] != shared[key] for facet in chosen)]
    if {"rw", "bs"} & set(own):  # they read as one phrase
        own = [key for key in shared if key in ("rw", "bs") or key in own]
    return _words(shared, [key for key in shared if key not in own]), [_words(facet.params, own) for facet in chosen]


def _words(params: Params, keys: Sequence[str]) -> str:
    label = str(params["label"] or "") if "label" in keys else ""
    return ": ".join(filter(None, (label, describe(params, [key for key in keys if key != "label"]))))


def joined(*phrases: str) -> str:
    return " · ".join(filter(None, phrases))


def credit(points: Iterable[Point]) -> str:
    versions = sorted({point.fio_version for point in points if point.fio_version})
    return " · ".join([*([", ".join(versions[:4])] if versions else []), f"fioscope {__version__}"])
