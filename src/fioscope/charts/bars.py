"""`bars`: a rate and its latency as one parameter rises."""

from collections.abc import Sequence
from itertools import zip_longest

from fioscope.charts.axes import category_axis
from fioscope.charts.choice import (
    ChartOptions,
    Facet,
    credit,
    distinct,
    facet_titles,
    facets,
    labels_compete,
    pick,
    picked_note,
    point_notes,
)
from fioscope.charts.description import BarPanel, Chart, Row, colour
from fioscope.charts.marks import bar_key, bar_signs
from fioscope.charts.readings import Reading, Subject, bar_scale, bar_text, marks_key, subject, with_spread
from fioscope.model.errors import UsageError
from fioscope.model.finding import Finding
from fioscope.model.metrics import Metric
from fioscope.model.point import Point, Value
from fioscope.model.workload import LOAD_KEYS, format_value, group_by, key_name, workload_keys

_MOST_BARS = 120
_ROOMY_BARS = 9
"""Up to this many, two panels fit side by side."""
_BARS_WITH_SPREAD = 14


def swept_key(points: Sequence[Point]) -> str | None:
    """The parameter with the most values among points that are otherwise alike; depth on a tie."""
    keys = [*LOAD_KEYS, *(key for key in workload_keys(points) if key not in LOAD_KEYS)]
    counts = {key: max(len(distinct(facet.points, key)) for facet in facets(points, [key])) for key in keys}
    best = max(keys, key=lambda key: counts[key] if key != "rw" else min(counts[key], 1.5))
    return best if counts[best] > 1 else None


def bars_chart(points: Sequence[Point], options: ChartOptions) -> Chart:
    about = subject(points, options)
    x = options.x or swept_key(about.points) or "iodepth"
    by = options.by or ("label" if x != "label" and labels_compete(about.points) else None)
    groups = distinct(about.points, by) if by else [None]

    def cells(facet: Facet) -> int:
        return len({(point.value(x), by and point.value(by)) for point in facet.points})

    everything = facets(about.points, [x, by or x])
    swept = [facet for facet in everything if len(distinct(facet.points, x)) > 1] or everything
    widest = max(len(distinct(facet.points, x)) for facet in swept) * len(groups)
    if widest > _MOST_BARS:
        raise UsageError(f"That would be {widest} bars in a panel, and {_MOST_BARS} fit; narrow it with --where.")
    columns = 2 if widest <= _ROOMY_BARS else 1
    chosen = pick(swept, cells, 2 * columns)
    filled = with_spread([point for facet in chosen for point in facet.points], options)
    shared, titles = facet_titles(chosen)

    findings = options.findings or ()
    stacks, readings = [], []
    for facet, title in zip(chosen, titles, strict=True):
        found = [filled[point.id] for point in facet.points]
        drawn = [
            _panel(about, found, metric, x, by, groups, () if metric.is_latency else findings)
            for metric in about.metrics(found)
        ]
        stack = [panel for panel, _ in drawn]
        stack[0] = stack[0]._replace(title=title)
        stack[-1] = stack[-1]._replace(categories=stack[-1].categories._replace(label=key_name(x)))
        stacks.append(stack)
        readings += [reading for _, its in drawn for reading in its]
    columns = min(columns, len(stacks))
    rows = [
        Row(panels, 2.3)
        for start in range(0, len(stacks), columns)
        for panels in zip_longest(*stacks[start : start + columns])
    ]
    rates = dict.fromkeys(about.metrics(facet.points)[0].title for facet in chosen)
    return Chart(
        options.title or f"{_listed(list(rates))} and latency by {key_name(x).lower()}",
        " · ".join(filter(None, (shared, about.direction_words()))),
        rows,
        [(_group_name(by, group), colour(index)) for index, group in enumerate(groups)] if by else [],
        [*picked_note(chosen, everything), *about.notes, *point_notes(filled.values())],
        f"{bar_key(findings, list(filled.values()))} {marks_key(readings)}".strip(),
        credit(filled.values()),
        max(11 if columns > 1 else 10, 0.2 * widest + 3),
        about.problems,
    )


def _listed(rates: Sequence[str]) -> str:
    return rates[0] if len(rates) == 1 else "IOPS, bandwidth"


def _group_name(by: str, value: Value) -> str:
    return str(value) if by == "label" else f"{by} {format_value(by, value)}"


def _panel(
    about: Subject,
    points: Sequence[Point],
    metric: Metric,
    x: str,
    by: str | None,
    groups: Sequence[Value],
    findings: Sequence[Finding],
) -> tuple[BarPanel, list[Reading | None]]:
    steps = distinct(points, x)
    cells = group_by(points, lambda point: (steps.index(point.value(x)), groups.index(point.value(by)) if by else 0))
    readings = {place: about.reading(found, metric) for place, found in cells.items()}
    width = 0.8 / len(groups) if len(groups) > 1 else 0.62
    is_roomy = len(steps) * len(groups) <= _BARS_WITH_SPREAD
    side_by_side = [[readings.get((step, group)) for group in range(len(groups))] for step in range(len(steps))]
    scale = bar_scale(metric, side_by_side, 0.22 if is_roomy else 0.42)
    bars = [
        scale.bar(
            step + (group - (len(groups) - 1) / 2) * width,
            width,
            reading,
            f"{bar_signs(findings, cells[step, group])} ".lstrip()
            + bar_text(reading, metric, "\n" if is_roomy else None),
            colour(group if by else metric.is_latency),
        )
        for (step, group), reading in readings.items()
    ]
    categories = category_axis("", [format_value(x, step) for step in steps])
    return BarPanel("", categories, scale.axis, bars), list(readings.values())
