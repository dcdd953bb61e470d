"""The kinds of chart, by the name that `fioscope plot` takes."""

from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING

from fioscope.model.errors import UsageError, did_you_mean

if TYPE_CHECKING:
    from fioscope.charts.description import Chart
    from fioscope.charts.options import ChartOptions
    from fioscope.model.point import Point

KINDS = ("bars", "compare", "bars3d", "time", "histogram", "curve", "grid", "tail", "heatmap")
"""Each is a module here with a function `KIND_chart`, imported only when it is asked for."""


def describe_chart(kind: str, points: "Sequence[Point]", options: "ChartOptions") -> "Chart":
    if kind not in KINDS:
        raise UsageError(f"{kind!r} is not a kind of chart.{did_you_mean(kind, KINDS)} Choose from {', '.join(KINDS)}.")
    chart: Chart = getattr(import_module(f"fioscope.charts.{kind}"), f"{kind}_chart")(points, options)
    return chart
