import math
import statistics
from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from fioscope.model.latency import BUCKETS, Histogram, Latency, bucket_bounds, bucket_midpoint, merge_latencies
from fioscope.model.series import Windows
from fioscope.model.stats import IoStats, merge_stats
from fioscope.readers.logs.histograms import HistogramWindows, bucket_numbers

samples = st.lists(st.integers(1, 10**10), min_size=2, max_size=40)


def latency_of(values):
    counts = Counter(bucket_midpoint(int(index)) for index in bucket_numbers(np.array(values)))
    mean, deviation = statistics.fmean(values), statistics.stdev(values)
    return Latency(
        len(values), mean, deviation, min(values), max(values), None, Histogram(list(counts), list(counts.values()))
    )


def stats_of(values):
    return IoStats(len(values) / 2, len(values) * 2048, len(values), len(values) * 4096, 2.0, latency_of(values))


@given(st.lists(samples, min_size=1, max_size=5))
def test_merged_latency_is_that_of_all_the_ios(groups):
    everything = sorted(value for group in groups for value in group)
    merged = merge_latencies([latency_of(group) for group in groups])
    assert merged.mean_ns == approx(statistics.fmean(everything))
    assert merged.stddev_ns == approx(statistics.stdev(everything), abs=1e-3)
    assert (merged.min_ns, merged.max_ns) == (everything[0], everything[-1])
    for percent in (50, 99):
        assert merged.percentile(percent) == approx(
            everything[math.ceil(len(everything) * percent / 100) - 1], rel=0.008
        )


@given(samples, samples, samples)
def test_merging_is_associative_and_commutative(a, b, c):
    a, b, c = map(stats_of, (a, b, c))
    left = merge_stats([merge_stats([a, b]), c]).figures()
    assert merge_stats([a, merge_stats([b, c])]).figures() == approx(left, abs=1e-3)
    assert merge_stats([c, a, b]).figures() == approx(left, abs=1e-3)


def test_stated_percentiles_are_never_merged():
    parts = [Latency(100, 10, stated_percentiles={99.0: value}) for value in (20, 2000)]
    assert merge_latencies(parts).percentile(99) is None


def test_a_part_without_latency_leaves_the_whole_unknown():
    assert merge_latencies([Latency(100, 10), None]) is None


@given(st.integers(0, bucket_bounds(BUCKETS - 1)[1] - 1))
def test_a_value_lies_in_its_bucket(value):
    start, end = bucket_bounds(int(bucket_numbers(np.array([value]))[0]))
    assert start <= value < end


@given(st.lists(st.floats(0, 1e9) | st.just(math.nan), min_size=1, max_size=60), st.integers(1, 9))
def test_coarser_windows_keep_totals_and_extremes(values, factor):
    coarse = Windows.of(np.array(values), 2.0).coarsened(factor)
    known = [value for value in values if not math.isnan(value)]
    assert coarse.total.sum() == approx(2 * sum(known))
    assert max((value for value in coarse.maximum if not math.isnan(value)), default=None) == max(known, default=None)


def test_histograms_over_time_stay_within_2000_windows_and_lose_nothing():
    histograms = HistogramWindows(1000)
    for hour in range(24):
        histograms.add_values(np.arange(hour * 3600, (hour + 1) * 3600) * 1000, np.full(3600, 5000))
    assert 1000 < histograms.length <= 2000
    assert histograms.counts.sum() == 86400
