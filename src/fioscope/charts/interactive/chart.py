"""A whole chart as data for the page's script, which places it and computes nothing."""

from collections.abc import Iterator
from typing import Any

from fioscope.charts.description import BarPanel, Chart, ColumnPanel, GridPanel, LinePanel, Panel, Row
from fioscope.charts.interactive.bars import bar_panel
from fioscope.charts.interactive.panels import grid_panel, heat_panel, line_panel
from fioscope.charts.interactive.parts import Json
from fioscope.charts.themes import THEMES
from fioscope.model.text import printable

_PX_PER_IN = 92


def themes_json() -> Json:
    return {name: theme._asdict() for name, theme in THEMES.items()}


class Tips(dict[str, int]):
    """A page holds each tooltip once, however many charts show its point; traces refer to it by number."""

    def numbered(self, texts: list[Any]) -> list[Any]:
        return [self.setdefault(text, len(self)) if isinstance(text, str) else self.numbered(text) for text in texts]


def chart_json(chart: Chart, tips: Tips) -> Json:
    rows = list(_rows(chart))
    for trace in (trace for row in rows for stack in row for panel in stack for trace in panel["data"]):
        if "hovertext" in trace:
            trace["hovertext"] = tips.numbered(trace["hovertext"])
    tables = [
        {
            "headings": list(map(printable, table.headings)),
            "entries": [
                {
                    "cells": list(map(printable, entry.cells)),
                    "color": entry.colour,
                    "set": entry.label,
                    "dash": entry.dash,
                    "marker": entry.marker,
                }
                for entry in table.entries
            ],
        }
        for table in chart.tables
    ]
    return {
        **{name: printable(getattr(chart, name)) for name in ("title", "subtitle", "key", "credit", "source")},
        "legend": [(printable(name), colour) for name, colour in chart.legend],
        "notes": list(map(printable, chart.drawn_notes)),
        "tables": tables,
        "rows": rows,
    }


def _rows(chart: Chart) -> Iterator[list[list[Json]]]:
    """Rows of stacks. A latency stays in one stack with its rate, so that a narrow screen cannot part them."""
    stacks: list[list[Json]] = []
    for row in chart.rows:
        panels = [_panel(panel, row, chart) if panel else None for panel in row.panels]
        is_untitled = all(
            isinstance(panel, BarPanel) and not panel.is_horizontal and not panel.title for panel in row.panels if panel
        )
        if stacks and is_untitled and len(panels) == len(stacks):
            for stack, panel in zip(stacks, panels, strict=True):
                stack += [panel] if panel else []
            continue
        if stacks:
            yield stacks
        stacks = [[panel] if panel else [] for panel in panels]
    yield stacks


def _panel(panel: Panel, row: Row, chart: Chart) -> Json:
    if isinstance(panel, ColumnPanel):
        raise TypeError("A page shows bars3d as a grid; describe that.")
    if isinstance(panel, BarPanel):
        first = row.panels[0]
        follows = panel.is_horizontal and not any(panel.categories.tick_labels)
        if follows and isinstance(first, BarPanel):  # it needs the names when it does not fit beside the first
            panel = panel._replace(categories=first.categories)
        spec: Json = bar_panel(panel, row.height_in * _PX_PER_IN) | {"follows": follows}
    elif isinstance(panel, LinePanel):
        spec = line_panel(panel, chart.style)
    else:
        spec = grid_panel(panel) if isinstance(panel, GridPanel) else heat_panel(panel)
    margin = spec["layout"]["margin"]
    inches = max(row.height_in, 1.35) if isinstance(panel, LinePanel) else row.height_in
    return spec | {"title": printable(panel.title), "height": round(inches * _PX_PER_IN + margin["t"] + margin["b"])}
