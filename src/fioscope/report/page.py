"""The report: one HTML file with the findings, the table and the charts that suit the data."""

import base64
from collections.abc import Iterator, Sequence
from contextlib import suppress

import jinja2

from fioscope.charts.bars import swept_key
from fioscope.charts.choice import ChartOptions, credit, distinct, facets
from fioscope.charts.description import Chart
from fioscope.charts.kinds import describe_chart
from fioscope.charts.readings import with_figures
from fioscope.charts.static.figure import render
from fioscope.model.dataset import Dataset
from fioscope.model.errors import UsageError
from fioscope.model.finding import FALSE_FIGURES, Finding, Questions
from fioscope.model.point import Point, Problem
from fioscope.model.text import printable
from fioscope.model.units import counted
from fioscope.model.workload import LOAD_KEYS
from fioscope.readers.logs.workers import Watch
from fioscope.report.circumstances import circumstances_table
from fioscope.report.explanation import find, heading
from fioscope.report.privacy import anonymous
from fioscope.report.table import point_table

_NAMED_IN_TITLE = 4


def report_page(
    dataset: Dataset, questions: Questions, watch: Watch, title: str | None = None, hide_private: bool = False
) -> tuple[str, list[Finding], list[Problem]]:
    """The page, its findings, and the problems met in the logs on the way."""
    options = ChartOptions(assumptions=dataset.assumptions, watch=watch)
    points, problems = with_figures(
        dataset.points, options, [point for point in dataset.points if not point.parts and not point.stats]
    )
    filled = dataset._replace(points=tuple(points))
    drawn = anonymous(filled) if hide_private else filled
    findings, in_logs = find(drawn, questions, watch)
    charts = list(_suitable_charts(drawn.points, options._replace(findings=findings)))
    problems = list(dict.fromkeys([*problems, *in_logs, *(problem for chart in charts for problem in chart.problems)]))
    shown = filled._replace(problems=(*dataset.problems, *problems))
    shown = anonymous(shown) if hide_private else shown

    labels = list(dict.fromkeys(point.label for point in shown.points))
    statuses = [point.status for point in shown.points]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fioscope.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("report.html").render(
        title=title
        or f"Storage benchmark: {', '.join(labels) if len(labels) <= _NAMED_IN_TITLE else counted(len(labels), 'set')}",
        summary=", ".join(
            [
                counted(len(statuses), "point"),
                *(f"{statuses.count(status)} {status}" for status in ("failed", "incomplete") if status in statuses),
            ]
        ),
        findings=[(heading(finding), finding.message, finding.kind in FALSE_FIGURES) for finding in findings],
        table=point_table(shown.points),
        charts=[(chart, base64.b64encode(render(chart, "svg")).decode()) for chart in charts],
        circumstances=circumstances_table(shown.circumstances),
        problems=shown.problems,
        credit=credit(shown.points),
    )
    return page, findings, problems


def _suitable_charts(points: Sequence[Point], options: ChartOptions) -> Iterator[Chart]:
    results = [point for point in points if point.status == "ok" and point.total]
    wanted: list[tuple[str, str | None]] = []
    if len(results) > 1:
        wanted.append(("compare", None))
        grids = facets(results, LOAD_KEYS)
        is_grid = any(
            all(len(distinct(facet.points, key)) > 1 for key in LOAD_KEYS) and len(facet.points) > 3 for facet in grids
        )
        if (swept := swept_key(results)) not in (None, "rw"):
            wanted += [("bars", key) for key in dict.fromkeys((swept, *(LOAD_KEYS if is_grid else ())))]
        if is_grid:
            wanted.append(("bars3d", None))
    for kind, x in (*wanted, ("histogram", None), ("time", None)):
        with suppress(UsageError):  # the data does not hold what this kind needs
            yield describe_chart(kind, points, options._replace(x=x))
