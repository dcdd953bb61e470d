"""Each kind of panel as plotly's traces and layout. `ink`, `soft_ink` and `paper` stand for the theme's colours."""

import math
from collections.abc import Sequence
from itertools import groupby, pairwise

from fioscope.charts.axes import share_of
from fioscope.charts.description import Axis, Bar, BarPanel, GridPanel, HeatPanel, Line, LinePanel, Style
from fioscope.charts.interactive.parts import (
    LETTER_PX,
    Json,
    hover_number,
    numbers,
    plain,
    position,
    ruler,
    width,
    wrapped,
)
from fioscope.model.workload import group_by

_LEFT_PX = 74
_MOST_LEVEL_TEXTS = 14
_MARKED_POINTS = 25
_DASHES = {"solid": "solid", "dashed": "dash", "dotted": "dot"}
_NAME_LETTERS = 28
_RULE_PLACES = {0.15: (0.01, "left"), 0.5: (0.5, "center"), 0.85: (0.99, "right")}
"""By the middle of a usual text: where it is anchored, so that a long one grows into the panel."""
_UNSEEN: Json = {"marker": {"color": "rgba(0,0,0,0)"}, "hoverinfo": "skip"}


def _names(axis: Axis, letters: int, most_lines: int) -> Axis:
    return axis._replace(tick_labels=[wrapped(name, letters, most_lines) for name in axis.tick_labels])


def _margin(left: int, below: Axis, right: int = 22) -> Json:
    lines = max(label.count("\n") + 1 for label in below.tick_labels) if below.tick_labels else 1
    return {"l": left, "r": right, "t": 10, "b": 12 + 15 * lines + 28 * bool(below.label)}


def _beside_px(names: Axis) -> int:
    return 14 + LETTER_PX * max(map(width, names.tick_labels)) + 30 * bool(names.label)


def _whiskers(bars: Sequence[Bar], values: Axis) -> Json:
    above = numbers(values, (max(0, bar.whisker[1] - bar.value) if bar.whisker else 0 for bar in bars))
    below = numbers(values, (max(0, bar.value - bar.whisker[0]) if bar.whisker else 0 for bar in bars))
    return {"array": above, "arrayminus": below, "color": "ink", "thickness": 1, "width": 0}


def bar_panel(panel: BarPanel) -> Json:
    along, across = ("y", "x") if panel.is_horizontal else ("x", "y")
    values, categories = panel.values, panel.categories
    is_edges = categories.ticks[0] < 0
    is_upright = not panel.is_horizontal and not is_edges and len(panel.bars) > _MOST_LEVEL_TEXTS
    traces = []
    for (label, is_inside), bars in group_by(panel.bars, lambda bar: (bar.label, bar.has_text_inside)).items():
        places = {
            "type": "bar", "orientation": "h" if panel.is_horizontal else "v", "width": bars[0].width,
            along: [round(bar.position, 4) for bar in bars], "set": label,
        }  # fmt: skip
        drawn: Json = {
            **places,
            across: numbers(values, (bar.value for bar in bars)),
            "marker": {
                "color": [bar.colour for bar in bars] if len({bar.colour for bar in bars}) > 1 else bars[0].colour
            },
            "hovertext": [plain(bar.tip) for bar in bars],
            "hoverinfo": "text",
        }
        beside = []
        if any(bar.whisker for bar in bars) and panel.is_horizontal:
            edges = {"y": [round(bar.edge, 4) for bar in bars], "x": drawn["x"], "error_x": _whiskers(bars, values)}
            beside = [{**places, **edges, **_UNSEEN}]
        elif any(bar.whisker for bar in bars):
            drawn["error_y"] = _whiskers(bars, values)
        # An unseen bar as long as an upright whisker carries the text, which plotly can only put at a bar's end.
        ends = (bar.value if panel.is_horizontal else max((bar.value, *(bar.whisker or ()))) for bar in bars)
        tips = (min(values.high, max(values.low, end)) for end in ends)
        texts = {
            **places,
            across: numbers(values, tips),
            "text": [plain(bar.text.partition("\n")[0] if is_upright else bar.text) for bar in bars],
            "textposition": "inside" if is_inside else "outside",
            "textangle": -90 * is_upright,
            **_UNSEEN,
        }
        traces += [drawn, texts, *beside]
    if panel.is_horizontal:
        names = _names(categories, _NAME_LETTERS, 2)
        layout = {"xaxis": ruler(values), "yaxis": ruler(names, is_reversed=True)}
        margin = _margin(_beside_px(names), values)
        return {"data": traces, "layout": {**layout, "margin": margin}, "minWidth": margin["l"] + 300}
    names = categories if is_edges else _names(categories, 14, 4)
    step = min((right - left for left, right in pairwise(sorted(bar.position for bar in panel.bars))), default=1.0)
    text_px = 13 if is_upright else 6.4 * max(width(bar.text) for bar in panel.bars) + 3
    category_px = max(text_px / step, LETTER_PX * max(map(width, names.tick_labels)) + 2)
    layout = {"xaxis": ruler(names), "yaxis": ruler(values), "margin": _margin(_LEFT_PX, names)}
    return {"data": traces, "layout": layout, "minWidth": round(_LEFT_PX + 22 + category_px * (names.high - names.low))}


def _band(line: Line, panel: LinePanel) -> Json:
    """One outline for each stretch between gaps."""
    xs: list[float] = []
    ys: list[float] = []
    for is_gap, stretch in groupby(zip(line.x, *line.band or (), strict=True), lambda at: math.isnan(at[1])):
        if not is_gap:
            places, lows, highs = zip(*stretch, strict=True)
            xs += [*places, *places[::-1], math.nan]
            ys += [*highs, *(max(low, panel.y.low / 2) for low in lows[::-1]), math.nan]
    return {
        "x": numbers(panel.x, xs), "y": numbers(panel.y, ys), "mode": "none", "fill": "toself",
        "fillcolor": line.colour, "opacity": 0.25 if len(panel.lines) == 1 else 0.16, "hoverinfo": "skip",
        "set": line.label,
    }  # fmt: skip


def _line(line: Line, panel: LinePanel, style: Style) -> Json:
    known = [not math.isnan(value) for value in line.y]
    neighbours = zip([False, *known], known, [*known[1:], False], strict=False)
    alone = [4 * (own and not (before or after)) for before, own, after in neighbours]
    has_marks = bool(line.marker) or len(known) <= _MARKED_POINTS
    size = alone if any(alone) and not has_marks else 7 if line.marker else 4
    trace: Json = {
        "name": plain(line.name),
        "x": numbers(panel.x, line.x),
        "y": numbers(panel.y, line.y),
        "mode": "markers" if not line.is_joined else "lines+markers" if has_marks or any(alone) else "lines",
        "line": {"color": line.colour, "width": style.line_width * 1.35, "dash": _DASHES[line.dash]},
        "marker": {"color": line.colour, "symbol": line.marker or "circle", "size": size},
        "opacity": 1 if line.is_joined else 0.3,
        "set": line.label,
    }
    if line.tips:
        return trace | {"hovertext": list(map(plain, line.tips)), "hoverinfo": "text"}
    at = f"{hover_number('y', panel.y)} at {hover_number('x', panel.x)}"
    return trace | {"hovertemplate": "%{fullData.name}<br>" * bool(line.name) + f"{at}<extra></extra>"}


def line_panel(panel: LinePanel, style: Style) -> Json:
    traces = [_band(line, panel) for line in panel.lines if line.band]
    traces += [_line(line, panel, style) for line in panel.lines]
    for spot in panel.spots:
        marker = {"color": spot.colour, "symbol": spot.marker, "size": 13, "line": {"color": "ink", "width": 1}}
        place = {"x": numbers(panel.x, [spot.x]), "y": numbers(panel.y, [spot.y])}
        traces.append({**place, "mode": "markers", "marker": marker, "hoverinfo": "skip", "set": spot.label})
    shapes, texts = [], []
    for mark in panel.marks:
        [x] = numbers(panel.x, [mark.x])
        line = {
            "color": mark.colour,
            "width": 1.2 if mark.has_line else 2,
            "dash": "dash" if mark.has_line else "solid",
        }
        reach = {"x0": x, "x1": x, "yref": "paper", "y0": 0 if mark.has_line else 0.96, "y1": 1}
        shapes.append({"type": "line", **reach, "line": line, "set": mark.label})
    for rule in panel.rules:
        [y] = numbers(panel.y, [rule.y])
        line = {"color": "soft_ink", "width": 1.2, "dash": "dash"}
        shapes.append({"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": y, "y1": y, "line": line})
        anchor = {"xref": "paper", "y": position(panel.y, rule.y), **_free_place(panel, rule.y)}
        texts.append({"text": plain(wrapped(rule.text, _NAME_LETTERS + 4, 3)), **anchor, "showarrow": False})
    is_scatter = any(line.tips for line in panel.lines)
    layout = {
        "xaxis": ruler(panel.x, style.has_grid and is_scatter),
        "yaxis": ruler(panel.y, style.has_grid),
        "margin": _margin(_left_px(panel.y), panel.x),
        "shapes": shapes,
        "annotations": texts,
    }
    legend = [(line.name, line.colour) for line in panel.lines if panel.has_legend]
    least = _left_px(panel.y) + sum(LETTER_PX * (width(label) + 1) for label in panel.x.tick_labels) * 1.2
    return {"data": traces, "layout": layout, "legend": legend, "minWidth": round(max(290, least))}


def _free_place(panel: LinePanel, level: float) -> Json:
    """Beside a rule, as far from every point as can be."""
    height = share_of(panel.y, level)
    dots = [
        (share_of(panel.x, x), share_of(panel.y, y))
        for line in panel.lines
        for x, y in zip(line.x, line.y, strict=True)
        if y > 0
    ]

    def clearance(place: tuple[float, float]) -> float:
        return min(0.15, *(max(abs(x - place[0]) / 3, abs(y - height - place[1])) for x, y in dots), 1)

    x, side = max(((x, side) for x in _RULE_PLACES for side in (0.03, -0.03)), key=clearance)
    x, anchor = _RULE_PLACES[x]
    return {"x": x, "xanchor": anchor, "yanchor": "bottom" if side > 0 else "top"}


def _left_px(axis: Axis) -> int:
    return max(_LEFT_PX, 34 + LETTER_PX * max(map(width, axis.tick_labels)))


def grid_panel(panel: GridPanel) -> Json:
    cells = {(cell.x, cell.y): cell for cell in panel.cells}
    rows = [[cells.get((x, y)) for x in range(len(panel.x.ticks))] for y in range(len(panel.y.ticks))]
    trace = {
        "type": "heatmap",
        "z": [[round(cell.shade, 3) if cell and cell.value is not None else None for cell in row] for row in rows],
        "text": [[plain(cell.text) if cell and cell.value is not None else "" for cell in row] for row in rows],
        "hovertext": [[plain(cell.tip) if cell else "" for cell in row] for row in rows],
        "texttemplate": "%{text}", "hoverinfo": "text", "hoverongaps": False, "textfont": {"size": 11},
        "zmin": 0, "zmax": 1, "colorscale": panel.ramp, "showscale": False, "xgap": 1, "ygap": 1,
    }  # fmt: skip
    gaps = [
        {"x": x, "y": y, "text": plain(text), "showarrow": False}
        for x, y, value, text, *_ in panel.cells
        if value is None
    ]
    below, beside = _names(panel.x, 12, 4), _names(panel.y, _NAME_LETTERS, 2)
    margin = _margin(_beside_px(beside), below, 8)
    bare = {"showline": False, "ticks": ""}
    layout = {"xaxis": ruler(below) | bare, "yaxis": ruler(beside, is_reversed=True) | bare, "margin": margin}
    cell_px = max(
        6.6 * max(width(cell.text) for cell in panel.cells) + 4, LETTER_PX * max(map(width, below.tick_labels))
    )
    least = round(margin["l"] + 8 + cell_px * len(below.ticks))
    return {"data": [trace], "layout": {**layout, "annotations": gaps}, "minWidth": least, "set": panel.label}


def heat_panel(panel: HeatPanel) -> Json:
    key = {
        "tickvals": list(panel.key.ticks),
        "ticktext": list(panel.key.tick_labels),
        "thickness": 12,
        "outlinewidth": 0,
    }
    trace = {
        "type": "heatmap",
        "x": numbers(panel.x, panel.x_edges),
        "y": numbers(panel.y, panel.y_edges),
        "z": [[None if math.isnan(shade) else round(shade, 2) for shade in row] for row in panel.shades],
        "zmin": 0, "zmax": 1, "colorscale": panel.ramp, "hoverongaps": False,
        "colorbar": {**key, "title": {"text": plain(panel.key.label), "side": "right"}},
        "hovertemplate": f"{hover_number('y', panel.y)} at {hover_number('x', panel.x)}<extra></extra>",
    }  # fmt: skip
    layout = {"xaxis": ruler(panel.x), "yaxis": ruler(panel.y), "margin": _margin(_left_px(panel.y), panel.x, 90)}
    return {"data": [trace], "layout": layout, "minWidth": 420, "set": panel.label}
