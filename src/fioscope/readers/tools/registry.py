"""Which tools' output a text holds, as points."""

import re
from collections import Counter
from collections.abc import Iterator
from importlib import import_module

from fioscope.model.errors import UnreadableError
from fioscope.model.logs import Log, Source
from fioscope.model.point import Point
from fioscope.model.workload import CORE_KEYS
from fioscope.readers.tools.transcript import Reading, lines_of

TOOLS = {
    "bonnie": r"Sequential (?:Output|Create)|^Writing (?:intelligently|a byte|with putc)"
    r"|,(?:[\d.]+|\+{5}),(?:\d+|\+{3}),(?:[^,\n]{0,12},){12}",
    "dd": r"^\D{0,20}\d+\+\d+ \S|\bbytes\b.{0,40}(?:copied|transferred)"
    r"|\d ?[^\s\d]{1,10}[,，、] ?[\d.,]+ ?\w{1,6}/\w{1,4}\s*$",
    "iostat": r"\bDevice:?\s+(?:rrqm/s|r/s|tps)\s|\sDevice\s*$",
    "zpool_iostat": r"\balloc\s+free\s+read\s+write|\bused\s+avail\s+read\s+write"
    r"|^\s*\S+\s+\d{7,20}\s+\d{7,20}(?:\s+\d+){4}(?:\s|$)",
    "arcstat": r"\b[Tt]ime\s(?:.{0,200}\s)?(?:miss%?|arcsz|ddread|hit%|hits|dmh%|mm%)(?:\s|$)",
}
"""By the module here whose `readings` takes lines: a sign by which it is worth asking."""
_SIGNS = {name: re.compile(sign, re.MULTILINE) for name, sign in TOOLS.items()}
_PANE_BORDER = re.compile(r"[¦│┃|]")


def may_hold_tools(text: str) -> bool:
    return any(sign.search(text) for sign in _SIGNS.values())


def tool_points(source: Source, text: str) -> list[tuple[str, Point]]:
    """Each with the name of its run. Raises only if the file holds a tool's output, and none of it is usable."""
    readings: list[Reading] = []
    faults = []
    for name in (name for name, sign in _SIGNS.items() if sign.search(text)):
        for lines in _panes(lines_of(text)):
            try:
                readings += import_module(f"{__package__}.{name}").readings(lines)
            except UnreadableError as error:
                faults.append(error)
    if faults and not readings:
        raise faults[0]
    runs: Counter[object] = Counter()
    points = []
    for index, (name, params, stats, caveats, status, samples) in enumerate(readings):
        runs[workload := (name, *params.items())] += 1
        whole = {"tool": None, **dict.fromkeys(key for key in CORE_KEYS if key != "rwmixread"), "hosts": 1, **params}
        logs = (Log(source, "samples", None, samples=samples),) if samples else ()
        point = Point(f"{source.name}#{index}", "", source.name, whole, stats, status, caveats=caveats, logs=logs)
        points.append((name, point._replace(repeat=runs[workload])))
    return points


def _panes(lines: list[str]) -> Iterator[list[str]]:
    """The halves of a split terminal. Each gets the other's clock, since they ran side by side."""
    halves = [_PANE_BORDER.split(line, 1) for line in lines]
    if sum(len(pair) == 2 and all(re.search(r"\d\s+\S+\s+\d", half) for half in pair) for pair in halves) < 2:
        yield lines
        return
    for own, other in ((0, 1), (1, 0)):
        pane = []
        for pair in (pair if len(pair) == 2 else [pair[0], ""] for pair in halves):
            clock = re.match(r"\s*(\d\d:\d\d:\d\d)\s", pair[other])
            pane += [clock[1], pair[own]] if clock and not re.search(r"\d:\d\d:\d", pair[own]) else [pair[own]]
        yield pane
