"""What a chart shows. Every number and word is settled here; a renderer only places them."""

from collections.abc import Sequence
from typing import NamedTuple

from fioscope.model.point import Problem

Numbers = Sequence[float]
"""NaN is a gap."""

# Okabe and Ito's colours, then Paul Tol's: all stay apart with the common kinds of colour blindness.
PALETTE = (
    "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9",
    "#332288", "#882255", "#999933", "#555555", "#44AA99", "#661100",
)  # fmt: skip


def colour(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


class Axis(NamedTuple):
    label: str
    low: float
    high: float
    ticks: Numbers
    tick_labels: Sequence[str]
    is_log: bool = False


class Bar(NamedTuple):
    position: float
    """Category i is centred on i."""
    width: float
    value: float
    text: str
    colour: str
    whisker: tuple[float, float] | None = None


class BarPanel(NamedTuple):
    title: str
    categories: Axis
    values: Axis
    bars: Sequence[Bar]
    is_horizontal: bool = False


class Line(NamedTuple):
    name: str
    colour: str
    x: Numbers
    y: Numbers
    band: tuple[Numbers, Numbers] | None = None


class Mark(NamedTuple):
    """A moment that a finding is about."""

    x: float
    has_line: bool
    colour: str


class LinePanel(NamedTuple):
    title: str
    x: Axis
    y: Axis
    lines: Sequence[Line]
    marks: Sequence[Mark] = ()


class Column(NamedTuple):
    x: int
    y: int
    value: float


class ColumnPanel(NamedTuple):
    """Bars in three dimensions."""

    title: str
    x: Axis
    y: Axis
    z: Axis
    columns: Sequence[Column]
    is_latency: bool


Panel = BarPanel | LinePanel | ColumnPanel


class Row(NamedTuple):
    panels: Sequence[Panel | None]
    height_in: float


class Chart(NamedTuple):
    title: str
    subtitle: str
    rows: Sequence[Row]
    legend: Sequence[tuple[str, str]] = ()
    """Names and colours."""
    notes: Sequence[str] = ()
    """What was picked or left out, and the doubts."""
    key: str = ""
    """How to read the marks."""
    credit: str = ""
    width_in: float = 10
    problems: Sequence[Problem] = ()
