"""Lays a chart out on a page. Places are worked out in inches, which is quicker than a layout engine."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import zip_longest
from typing import Any, NamedTuple

import matplotlib
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from fioscope.charts.description import Axis, BarPanel, Chart, ColumnPanel, LinePanel, Panel, Row
from fioscope.charts.static.lettering import INK, SMALL_PT, SOFT_INK, height_in, style, width_in, wrapped
from fioscope.charts.static.panels import draw_bars, draw_columns, draw_lines

DPI = 160
_MARGIN = 0.3
_VALUE_GUTTER = 0.78
_COLUMN_GAP = 0.15
_LONGEST_NAME = 3.0
_PANEL_TITLE_PT = 9.5
_NO_DATE: dict[str, dict[str, Any]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}


class _Text(NamedTuple):
    left: float
    top: float
    text: str
    options: dict[str, Any]


class _Page:
    """Collects what goes where, from the top down, since the height is only known at the end."""

    def __init__(self, width: float) -> None:
        self.width, self.top = width, _MARGIN - 0.05
        self.texts: list[_Text] = []
        self.swatches: list[tuple[float, float, str]] = []
        self.panels: list[tuple[Panel, tuple[float, float, float, float]]] = []

    def paragraph(self, text: str, size: float, colour: str, most_lines: int = 3, weight: str = "normal") -> None:
        if text := wrapped(text, size, self.width - 2 * _MARGIN, most_lines, weight):
            self.texts.append(_Text(_MARGIN, self.top, text, {"size": size, "color": colour, "weight": weight}))
            self.top += height_in(text, size) + 0.035

    def legend(self, entries: Sequence[tuple[str, str]]) -> None:
        left = _MARGIN
        self.top += 0.06
        for name, colour in entries:
            name = wrapped(name, 9, self.width - 2 * _MARGIN - 0.2, 1)
            room = width_in(name, 9) + 0.42
            if left > _MARGIN and left + room - 0.22 > self.width - _MARGIN:
                left, self.top = _MARGIN, self.top + 0.2
            self.swatches.append((left, self.top + 0.12, colour))
            self.texts.append(_Text(left + 0.18, self.top, name, {"size": 9}))
            left += room
        self.top += 0.2

    def row(self, row: Row, gutters: Sequence[float]) -> None:
        width = (self.width - 2 * _MARGIN - sum(gutters)) / len(gutters)
        titles, placed, left = [], [], _MARGIN
        for panel, gutter in zip(row.panels, gutters, strict=False):
            if panel is not None:
                is_horizontal = isinstance(panel, BarPanel) and panel.is_horizontal
                start, room = (left, self.width - _MARGIN - left) if is_horizontal else (left + gutter, width)
                lines = [
                    wrapped(line, _PANEL_TITLE_PT, room, 2)
                    for line in panel.title.split("\n", isinstance(panel, ColumnPanel))
                ]
                titles.append(_Text(start, self.top + 0.1, "\n".join(lines), {"size": _PANEL_TITLE_PT}))
                placed.append((_with_fitted_names(panel, width), left + gutter))
            left += gutter + width
        self.texts += [title for title in titles if title.text]
        self.top += 0.16 + max(height_in(title.text, _PANEL_TITLE_PT) for title in titles)
        self.panels += [(panel, (start, self.top, width, row.height_in)) for panel, start in placed]
        self.top += row.height_in + max(_foot(panel) for panel, _ in placed)


def _with_fitted_names(panel: Panel, width: float) -> Panel:
    if not isinstance(panel, BarPanel):
        return panel
    axis = panel.categories
    room = _LONGEST_NAME if panel.is_horizontal else width / (axis.high - axis.low) - 0.02
    is_edge = len(axis.ticks) > 0 and axis.ticks[0] < 0  # a histogram's labels are short, and already on two lines
    names = (
        axis.tick_labels
        if is_edge
        else [wrapped(name, SMALL_PT, room, 2 if panel.is_horizontal else 4) for name in axis.tick_labels]
    )
    return panel._replace(categories=axis._replace(tick_labels=names))


def _gutter(panel: Panel | None) -> float:
    if isinstance(panel, BarPanel) and panel.is_horizontal:
        widest = max(
            width_in(wrapped(name, SMALL_PT, _LONGEST_NAME, 2), SMALL_PT) for name in panel.categories.tick_labels
        )
        return widest + 0.1 if widest else 0.3
    return 0.15 if panel is None or isinstance(panel, ColumnPanel) else _VALUE_GUTTER


def _foot(panel: Panel) -> float:
    if isinstance(panel, ColumnPanel):
        return 0.15
    axis: Axis = panel.x if isinstance(panel, LinePanel) else panel.values if panel.is_horizontal else panel.categories
    return 0.06 + max(height_in(label, SMALL_PT) for label in ("0", *axis.tick_labels)) + 0.2 * bool(axis.label)


def _lay_out(chart: Chart) -> _Page:
    page = _Page(chart.width_in)
    page.paragraph(chart.title, 15, INK, 2, "bold")
    page.paragraph(chart.subtitle, 10.5, SOFT_INK)
    if chart.legend:
        page.legend(chart.legend)
    gutters = [max(map(_gutter, column)) for column in zip_longest(*(row.panels for row in chart.rows))]
    gutters[1:] = [gutter + _COLUMN_GAP for gutter in gutters[1:]]
    for row in chart.rows:
        page.row(row, gutters)
    page.top += 0.14
    for note in chart.notes:
        page.paragraph(note, 8, INK, 4)
    page.paragraph(chart.key, 7.5, SOFT_INK)
    page.paragraph(chart.credit, 7.5, SOFT_INK)
    page.top += _MARGIN - 0.15
    return page


@contextmanager
def styled() -> Iterator[None]:
    with matplotlib.rc_context(style()), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def draw(chart: Chart) -> Figure:
    """Call within `styled()`."""
    page = _lay_out(chart)
    width, height = page.width, page.top
    figure = Figure(figsize=(width, height), dpi=DPI, facecolor="white")
    for left, top, text, options in page.texts:
        figure.text(left / width, 1 - top / height, text, va="top", **options)
    for left, bottom, colour in page.swatches:
        figure.add_artist(
            Rectangle((left, height - bottom), 0.12, 0.12, color=colour, transform=figure.dpi_scale_trans)
        )
    for panel, (left, top, its_width, its_height) in page.panels:
        box = (left / width, 1 - (top + its_height) / height, its_width / width, its_height / height)
        if isinstance(panel, ColumnPanel):
            draw_columns(figure.add_axes(box, projection="3d", facecolor="none"), panel)
            continue
        axes = figure.add_axes(box)
        axes.yaxis.set_label_coords(-(_VALUE_GUTTER - 0.2) / its_width, 0.5)
        if isinstance(panel, BarPanel):
            draw_bars(axes, panel, its_width)
        else:
            draw_lines(axes, panel)
    return figure


def render(chart: Chart, image_format: str) -> bytes:
    image = io.BytesIO()
    with styled():
        draw(chart).savefig(image, format=image_format, dpi=DPI, metadata=_NO_DATE[image_format])
    return image.getvalue()
