"""`bars3d`: a rate and its latency over queue depth and job count."""

from collections.abc import Sequence

from fioscope.charts.axes import category_axis, value_axis
from fioscope.charts.choice import (
    ChartOptions,
    Facet,
    credit,
    distinct,
    facet_titles,
    facets,
    pick,
    picked_note,
    point_notes,
)
from fioscope.charts.description import Chart, Column, ColumnPanel, Row
from fioscope.charts.readings import Subject, subject
from fioscope.model.errors import UsageError
from fioscope.model.metrics import Metric
from fioscope.model.point import Point
from fioscope.model.workload import describe, format_value, group_by, key_name


def bars3d_chart(points: Sequence[Point], options: ChartOptions) -> Chart:
    about = subject(points, options)
    x = options.x or ("iodepth" if options.by != "iodepth" else "numjobs")
    y = options.by or ("numjobs" if x != "numjobs" else "iodepth")
    if x == y:
        raise UsageError(f"--x and --by are both {x}; a 3D chart needs two parameters.")

    def cells(facet: Facet) -> int:
        return len({(point.value(x), point.value(y)) for point in facet.points})

    everything = facets(about.points, [x, y])
    chosen = pick([facet for facet in everything if cells(facet) > 1] or everything, cells, 2)
    shared, titles = facet_titles(chosen)
    drawn = [point for facet in chosen for point in facet.points]
    rows = [
        Row([_panel(about, facet.points, metric, x, y, title) for metric in about.metrics(facet.points)], 4.3)
        for facet, title in zip(chosen, titles, strict=True)
    ]
    has_repeats = sum(map(cells, chosen)) < len(drawn)
    return Chart(
        options.title or f"Throughput and latency by {key_name(x).lower()} and {key_name(y).lower()}",
        " · ".join(filter(None, (shared, about.direction_words()))),
        rows,
        notes=[*picked_note(chosen, everything), *about.notes, *point_notes(drawn)],
        key="A bar for several runs is their mean." if has_repeats else "",
        credit=credit(drawn),
        width_in=11,
        problems=about.problems,
    )


def _panel(about: Subject, points: Sequence[Point], metric: Metric, x: str, y: str, title: str) -> ColumnPanel:
    x_steps, y_steps = distinct(points, x), distinct(points, y)
    cells = group_by(points, lambda point: (x_steps.index(point.value(x)), y_steps.index(point.value(y))))
    columns = [
        Column(*place, reading.value) for place, found in cells.items() if (reading := about.reading(found, metric))
    ]
    summary = f"{metric.title}: not measured"
    if columns:
        lowest, highest = (extreme(columns, key=lambda column: column.value) for extreme in (min, max))
        where = describe({x: x_steps[highest.x], y: y_steps[highest.y]}, [x, y])
        summary = f"{metric.title}: {metric.format(lowest.value)} to {metric.format(highest.value)} ({where})"
    return ColumnPanel(
        f"{title}\n{summary}".strip(),
        category_axis(key_name(x), [format_value(x, step) for step in x_steps]),
        category_axis(key_name(y), [format_value(y, step) for step in y_steps]),
        value_axis(metric, max((column.value for column in columns), default=0), 1.02),
        columns,
        metric.is_latency,
    )
