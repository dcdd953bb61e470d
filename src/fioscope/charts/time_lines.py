"""One series as a line that stays legible however many windows it has."""

import math
from collections.abc import Sequence

import numpy as np

from fioscope.charts.axes import log_axis, value_axis
from fioscope.charts.description import Axis, Line
from fioscope.model.metrics import Metric
from fioscope.model.series import Series

_WIDE_RANGE = 20
"""Beyond this ratio of the highest value to a usual one, a linear axis shows a spike and a flat line."""


def series_line(series: Series, name: str, colour: str, most_points: int) -> Line:
    """The mean of each stretch of windows, in a band from its lowest to its highest value."""
    windows = series.windows
    last_share = series.end_s / series.window_s - (len(windows) - 1)
    if len(windows) > 2 and last_share < 0.5:  # a sliver holds too little to stand beside whole windows
        windows = windows.resized(len(windows) - 1)
    factor = math.ceil(len(windows) / most_points)
    stretches = windows.coarsened(factor)
    ends = np.minimum(np.arange(1, len(stretches) + 1) * factor, len(windows)) * series.window_s
    ends = np.minimum(ends, series.end_s)
    middles = (ends + np.concatenate([[0], ends[:-1]])) / 2
    if "_max_" in series.metric or "_p" in series.metric:  # these cannot be averaged: show the worst window
        return Line(name, colour, middles.tolist(), stretches.maximum.tolist())
    has_band = bool((stretches.maximum > stretches.minimum).any())
    band = (stretches.minimum.tolist(), stretches.maximum.tolist()) if has_band else None
    return Line(name, colour, middles.tolist(), stretches.means.tolist(), band)


def axis_for(metric: Metric, lines: Sequence[Line], most_ticks: int) -> Axis:
    """Linear from zero, unless spikes or one fast drive would flatten the rest."""
    values = np.concatenate([values for line in lines for values in (line.y, *(line.band or ()))])
    positive = values[values > 0]
    if not len(positive):
        return value_axis(metric, 0, most_ticks=most_ticks)
    centres = [np.array(line.y) for line in lines]
    usual = min((float(np.median(centre[centre > 0])) for centre in centres if (centre > 0).any()), default=0)
    highest = float(positive.max())
    # A rate can be zero, which a log axis cannot show; there it is only worth it between drives.
    if usual and highest > _WIDE_RANGE * usual and (metric.is_latency or (len(lines) > 1 and not (values == 0).any())):
        return log_axis(metric, float(positive.min()), highest, most_ticks)
    return value_axis(metric, highest, most_ticks=most_ticks)
