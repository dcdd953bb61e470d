"""Draws grids and heat maps."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap

from fioscope.charts.description import GridPanel, HeatPanel
from fioscope.charts.static.layout import Box
from fioscope.charts.static.lettering import SMALL_PT, width_in
from fioscope.charts.static.rulers import rule_axes
from fioscope.charts.themes import Theme, ink_on

_CORNERS = np.array([(-0.5, -0.5), (-0.5, 0.5), (0.5, 0.5), (0.5, -0.5)])


def draw_grid(axes: Axes, panel: GridPanel, box: Box, theme: Theme) -> None:
    rule_axes(axes, panel.x, panel.y._replace(low=panel.y.high, high=panel.y.low))
    axes.tick_params(length=0, labelcolor=theme.ink)
    axes.spines[:].set_visible(False)
    fills = [theme.fill(panel.ramp, cell) for cell in panel.cells]
    squares = [_CORNERS + np.array([cell.x, cell.y]) for cell in panel.cells]
    axes.add_collection(PolyCollection(squares, facecolors=fills, edgecolors=theme.paper, linewidths=1), autolim=False)
    widest = max(width_in(text, SMALL_PT) for text in sorted((cell.text for cell in panel.cells), key=len)[-3:])
    size = SMALL_PT * min(1.0, (box.width / len(panel.x.ticks) - 0.06) / widest)
    for cell, fill in zip(panel.cells, fills, strict=True):
        axes.text(cell.x, cell.y, cell.text, size=size, color=ink_on(fill), ha="center", va="center_baseline")


def draw_heat(axes: Axes, key: Axes, panel: HeatPanel, theme: Theme) -> None:
    shades = LinearSegmentedColormap.from_list(panel.ramp, list(theme.ramps[panel.ramp]))
    rule_axes(axes, panel.x, panel.y)
    # As one picture: in SVG and PDF, thousands of cells would be large and show seams.
    axes.pcolormesh(panel.x_edges, panel.y_edges, panel.shades, cmap=shades, vmin=0, vmax=1, rasterized=True)
    key.imshow(np.linspace(0, 1, 64)[:, None], cmap=shades, aspect="auto", origin="lower", extent=(0, 1, 0, 1))
    key.set_xticks([])
    key.yaxis.tick_right()
    key.yaxis.set_label_position("right")
    key.set_yticks(list(panel.key.ticks), list(panel.key.tick_labels))
    key.set_ylabel(panel.key.label)
    key.spines[:].set_visible(False)
