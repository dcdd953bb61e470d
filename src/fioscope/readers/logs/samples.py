"""Series from what a monitor sampled: iostat and its kin, or `run --monitor`."""

from collections.abc import Iterator

import numpy as np

from fioscope.model.logs import Samples
from fioscope.model.point import Point
from fioscope.model.series import Series, Windows


def sampled_series(
    point: Point, samples: Samples, window_s: float | None, with_total: bool, device: str | None = None
) -> Iterator[Series]:
    factor = max(1, round((window_s or 0) / samples.window_s))
    busy = {direction for (direction, _), values in samples.columns.items() if any(value > 0 for value in values)}
    has_directions = bool(busy - {"total"})
    for (direction, metric), listed in samples.columns.items():
        is_sum = direction == "total" and has_directions and ("read", metric) in samples.columns
        if (is_sum and not with_total) or direction not in (*busy, "total"):
            continue
        values, weights = np.array(listed, float), samples.columns.get((direction, Samples.weight_of(metric) or ""))
        # An average of 0.4 I/Os a second may be printed as 0, and its latency must not vanish for that.
        counts = samples.window_s * (1 if weights is None else np.fmax(np.array(weights, float), 1e-9))
        windows = Windows.of(values, counts)
        whole_run = float(windows.total.sum() / windows.count.sum()) if windows.count.any() else None
        if whole_run is not None:
            end_s = len(values) * samples.window_s
            yield Series(
                point,
                direction,
                metric,
                samples.window_s * factor,
                end_s,
                windows.coarsened(factor),
                whole_run,
                (),
                device,
            )
