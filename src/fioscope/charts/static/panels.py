"""Draws each kind of panel into its axes."""

from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis as Ruler
from matplotlib.ticker import NullLocator

from fioscope.charts.description import Axis, BarPanel, ColumnPanel, LinePanel
from fioscope.charts.static.lettering import INK, SMALL_PT, width_in

_VALUE_PT = 8
_MARKED_POINTS = 25
"""A line with no more points than this shows each of them."""


def _rule(ruler: Ruler, axis: Axis, has_grid: bool) -> None:
    ruler.set_ticks(list(axis.ticks), list(axis.tick_labels))
    ruler.set_minor_locator(NullLocator())
    ruler.set_label_text(axis.label)
    ruler.set_tick_params(length=0 if has_grid else 3)
    ruler.grid(has_grid)


def draw_bars(axes: Axes, panel: BarPanel, room_in: float) -> None:
    bars, categories = panel.bars, panel.categories
    positions, values = [bar.position for bar in bars], [bar.value for bar in bars]
    shape: Any = [bar.width for bar in bars]
    (axes.barh if panel.is_horizontal else axes.bar)(
        positions, values, shape, color=[bar.colour for bar in bars], linewidth=0
    )
    if whiskers := [(bar.position, *bar.whisker) for bar in bars if bar.whisker]:
        (axes.hlines if panel.is_horizontal else axes.vlines)(*zip(*whiskers, strict=True), color=INK, linewidth=0.9)

    step = min((right - left for left, right in pairwise(sorted(positions))), default=1.0)
    step_in = room_in * step / (categories.high - categories.low)
    widest = sorted((bar.text for bar in bars), key=lambda text: max(map(len, text.split("\n"))))[-3:]
    needed_in = max((width_in(text, _VALUE_PT) for text in widest), default=0.0) + 0.04
    size_pt = _VALUE_PT if panel.is_horizontal else _VALUE_PT * min(1.0, step_in / needed_in)
    is_upright = size_pt < 6.2
    for bar in bars:
        tip = max(panel.values.low, bar.value, bar.whisker[1] if bar.whisker else 0)
        if panel.is_horizontal:
            axes.annotate(bar.text, (tip, bar.position), (4, 0), textcoords="offset points", va="center", size=size_pt)
        elif bar.text:
            text = bar.text.partition("\n")[0] if is_upright else bar.text
            axes.annotate(
                text, (bar.position, tip), (0, 2.5), textcoords="offset points", ha="center", va="bottom",
                size=7 if is_upright else size_pt, rotation=90 * is_upright,
            )  # fmt: skip

    value_ruler, category_ruler = (axes.xaxis, axes.yaxis) if panel.is_horizontal else (axes.yaxis, axes.xaxis)
    if panel.values.is_log:
        (axes.set_xscale if panel.is_horizontal else axes.set_yscale)("log")
    _rule(value_ruler, panel.values, False)  # grid lines would cross the printed values
    _rule(category_ruler, categories, False)
    if panel.is_horizontal:
        axes.set(xlim=(panel.values.low, panel.values.high), ylim=(categories.high, categories.low))
        axes.tick_params(axis="y", length=0, labelcolor=INK, labelsize=SMALL_PT)
    else:
        axes.set(ylim=(panel.values.low, panel.values.high), xlim=(categories.low, categories.high))


def draw_lines(axes: Axes, panel: LinePanel) -> None:
    if panel.y.is_log:
        axes.set_yscale("log")
    for line in panel.lines:
        if line.band:
            opacity = 0.25 if len(panel.lines) == 1 else 0.16
            axes.fill_between(line.x, *line.band, color=line.colour, alpha=opacity, linewidth=0)
        known = ~np.isnan(line.y)
        alone = known & ~np.append(known[1:], False) & ~np.insert(known[:-1], 0, False)  # no neighbour to join
        marked = known if len(line.x) <= _MARKED_POINTS else alone
        axes.plot(
            line.x,
            line.y,
            color=line.colour,
            linewidth=1.2,
            marker="o",
            markersize=2.5,
            markevery=marked.tolist(),
        )
    for mark in panel.marks:
        if mark.has_line:
            axes.axvline(mark.x, color=mark.colour, linewidth=0.9, linestyle="--")
        axes.plot(
            mark.x,
            1,
            "v",
            color=mark.colour,
            markersize=6 if mark.has_line else 3.5,
            transform=axes.get_xaxis_transform(),
            clip_on=False,
        )
    _rule(axes.xaxis, panel.x, False)
    _rule(axes.yaxis, panel.y, True)
    axes.set(xlim=(panel.x.low, panel.x.high), ylim=(panel.y.low, panel.y.high))
    axes.spines["left"].set_visible(False)


def draw_columns(axes: Any, panel: ColumnPanel) -> None:
    shades = colormaps["YlOrRd" if panel.is_latency else "YlGnBu"]
    axes.computed_zorder = False
    # From the back to the front: matplotlib's own depth sorting lets far bars show through near ones.
    for order, column in enumerate(sorted(panel.columns, key=lambda column: -(column.x + column.y))):
        axes.bar3d(
            column.x - 0.3,
            column.y - 0.3,
            0,
            0.6,
            0.6,
            column.value,
            color=shades(0.2 + 0.6 * column.value / panel.z.high),
            edgecolor="#00000040",
            linewidth=0.3,
            zorder=10 + order,
        )
    for ruler, axis in ((axes.xaxis, panel.x), (axes.yaxis, panel.y), (axes.zaxis, panel.z)):
        ruler.set_ticks(list(axis.ticks), list(axis.tick_labels))
        ruler.set_label_text(axis.label)
        ruler.set_pane_color((0.97, 0.975, 0.98, 1))
        ruler.set_tick_params(pad=0 if axis is not panel.z else 2)
    axes.set(xlim=(panel.x.low, panel.x.high), ylim=(panel.y.low, panel.y.high), zlim=(0, panel.z.high))
    axes.view_init(elev=27, azim=-128)
    axes.set_box_aspect((1, 1, 0.72), zoom=1.0)
