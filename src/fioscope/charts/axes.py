"""Axes with round ticks."""

import math
from collections.abc import Sequence

from fioscope.charts.description import Axis
from fioscope.model.metrics import Metric
from fioscope.model.units import unit_for

_TIME_UNITS = ((3 * 3600, 3600, "h"), (300, 60, "min"), (0, 1, "s"))


def round_ticks(high: float, most: int) -> list[float]:
    """From zero to at most `high`."""
    power = 10 ** math.floor(math.log10(high / most))
    step = next(power * factor for factor in (1, 2, 2.5, 5, 10) if power * factor * most >= high)
    return [step * index for index in range(int(high / step + 1e-9) + 1)]


def value_axis(metric: Metric, highest: float, headroom: float = 1.08, most_ticks: int = 5) -> Axis:
    high = (highest or 1) * headroom
    ticks = round_ticks(high, most_ticks)
    if metric.scale is None:
        factor, suffix = (1e6, "M") if ticks[-1] >= 1e6 else (1e3, "k") if ticks[-1] >= 1e4 else (1, "")
        return Axis(metric.title, 0, high, ticks, [f"{tick / factor:,g}{suffix if tick else ''}" for tick in ticks])
    factor, unit = unit_for(ticks[-1], metric.scale)
    return Axis(f"{metric.title} ({unit})", 0, high, ticks, [f"{tick / factor:g}" for tick in ticks])


def log_axis(metric: Metric, lowest: float, highest: float, most_ticks: int = 6) -> Axis:
    low, high = lowest / 1.3, highest * 1.3
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for factors in ((1, 2, 5), (1, 3), (1,)):
        ticks = [tick for power in powers for factor in factors if low <= (tick := factor * 10.0**power) <= high]
        if len(ticks) <= most_ticks:
            break
    ticks = ticks[:: math.ceil(len(ticks) / most_ticks) or 1]
    return Axis(f"{metric.title} (log scale)", low, high, ticks, [round_label(metric, tick) for tick in ticks], True)


def round_label(metric: Metric, value: float) -> str:
    """A round value with its unit, without trailing zeros."""
    if metric.scale is None:
        factor, suffix = unit_for(value, ((1, ""), (1e3, "k"), (1e6, "M")))
        return f"{value / factor:g}{suffix}"
    factor, unit = unit_for(value, metric.scale)
    return f"{value / factor:g} {unit}"


def time_axis(end_s: float, most_ticks: int = 8) -> Axis:
    factor, unit = next((factor, unit) for least, factor, unit in _TIME_UNITS if end_s >= least)
    ticks = round_ticks(end_s / factor, most_ticks)
    return Axis(f"Time ({unit})", 0, end_s, [tick * factor for tick in ticks], [f"{tick:g}" for tick in ticks])


def category_axis(label: str, names: Sequence[str]) -> Axis:
    return Axis(label, -0.6, len(names) - 0.4, range(len(names)), names)
