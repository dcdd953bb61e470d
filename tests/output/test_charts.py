from itertools import combinations
from pathlib import Path

import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text
from pytest import approx
from support import FIXTURES, SHARED, cli, fio_json, job, needs_shared, write_log, write_report

import fioscope
from fioscope.charts.choice import ChartOptions
from fioscope.charts.kinds import KINDS, describe_chart

MADE = FIXTURES / "fio-3.33"
NASTY = "</script><b>$x^$"


def chart(kind, *paths, **options):
    return describe_chart(kind, fioscope.load(*paths).points, ChartOptions(**options))


def bars(panel):
    return [bar.value for bar in sorted(panel.bars)]


@pytest.fixture
def drives():
    for drive, speed in (("fast", 10_000), ("slow", 100)):
        for depth in (1, 4, 16):
            for jobs in (1, 2):
                options = {"iodepth": str(depth), "numjobs": str(jobs)}
                write_report(
                    f"{drive}/{depth}-{jobs}.json",
                    job(iops=speed * depth * jobs, lat_ns=1e9 / speed + depth, options=options),
                )


def test_bars_show_the_rate_above_its_latency_and_name_the_workload(drives):
    drawn = chart("bars", "fast")
    assert [bars(panel) for panel in drawn.rows[0].panels] == [[10_000, 40_000, 160_000], [20_000, 80_000, 320_000]]
    assert bars(drawn.rows[1].panels[0]) == [100_001, 100_004, 100_016]
    assert [panel.title for panel in drawn.rows[0].panels] == ["1 job", "2 jobs"]
    assert (drawn.subtitle, drawn.rows[1].panels[0].bars[0].text) == ("fast: 4 KiB random read", "100 µs\n±10%")
    assert drawn.credit.startswith("fio-3.33")
    assert bars(chart("bars", "fast", x="numjobs").rows[0].panels[0]) == [10_000, 20_000]


def test_compare_says_what_it_picked(drives):
    for depth in range(20, 26):
        for drive in ("fast", "slow"):
            write_report(f"{drive}/{depth}.json", job(options={"iodepth": str(depth)}))
    drawn = chart("compare", "fast", "slow")
    assert (drawn.rows[0].panels[0].categories.tick_labels, bars(drawn.rows[0].panels[0])) == (
        ["fast", "slow"],
        [10_000, 100],
    )
    assert drawn.rows[0].panels[1].values.is_log
    assert drawn.notes[0].startswith("Showing 2 of 12 workloads.")


def test_labels_without_a_common_workload_are_not_set_against_each_other():
    for depth in (1, 2):
        write_report(f"reads/{depth}.json", job(options={"iodepth": str(depth)}))
        write_report(f"writes/{depth}.json", job(direction="write", options={"iodepth": str(depth)}))
    assert [[bar.position for bar in panel.bars] for panel in chart("bars", "reads", "writes").rows[0].panels] == [
        [0, 1]
    ] * 2
    assert [len(row.panels[0].bars) for row in chart("compare", "reads", "writes").rows] == [4]


def test_a_figure_that_is_unknown_gets_no_empty_panel():
    write_log("a/x_bw.1.log", [(second * 1000, 1000, 1, 0) for second in range(1, 9)])
    assert [[bars(panel) for panel in row.panels] for row in chart("compare", "a").rows] == [[[1_024_000]]]


def test_bars3d_leaves_a_gap_where_a_run_failed(drives):
    write_report("slow/4-2.json", job(error=5, options={"iodepth": "4", "numjobs": "2"}))
    drawn = chart("bars3d", "slow")
    assert sorted(drawn.rows[0].panels[0].columns) == [
        (0, 0, 100),
        (0, 1, 200),
        (1, 0, 400),
        (2, 0, 1600),
        (2, 1, 3200),
    ]
    assert drawn.notes == ["Left out: 1 failed point."]


def test_repeats_are_averaged_openly_and_never_added():
    write_report("a/1.json", job(iops=100, lat_ns=4000))
    write_report("a/2.json", job(iops=300, lat_ns=2000))
    drawn = chart("bars", "a")
    assert [(row.panels[0].bars[0].value, row.panels[0].bars[0].whisker) for row in drawn.rows] == [
        (200, (100, 300)),
        (2500, (2000, 4000)),
    ]
    assert "their mean" in drawn.key


def test_the_spread_of_several_jobs_is_that_of_their_sum():
    write_report("a/r.json", job(iops=200, seconds=5, options={"numjobs": "2", "write_iops_log": "x"}))
    write_log("a/x_iops.1.log", [(second * 1000, 50 + 100 * (second % 2), 0, 0) for second in range(1, 6)])
    write_log("a/x_iops.2.log", [(second * 1000, 150 - 100 * (second % 2), 0, 0) for second in range(1, 6)])
    assert chart("bars", "a").rows[0].panels[0].bars[0].whisker == (200, 200)


def test_a_histogram_rises_and_holds_fios_shares():
    [panel] = chart("histogram", MADE / "terse/v3.json").rows[0].panels
    reported = fio_json(MADE / "terse/v3.json")["jobs"][0]
    shares = [share for unit in ("ns", "us", "ms") for share in reported[f"latency_{unit}"].values() if share]
    assert [value for value in bars(panel) if value] == approx(shares, abs=0.05)
    units = {"ns": 1, "µs": 1e3, "ms": 1e6}
    edges = [float(label.split()[0]) * units[label.split()[1]] for label in panel.categories.tick_labels]
    assert edges == sorted(edges) and panel.categories.label == "Completion latency"
    [fine] = chart("histogram", MADE / "per-io").rows[0].panels
    assert sum(bars(fine)) == approx(100) and fine.categories.label == "Total latency"


def long_run(drive, level, seconds=10_000):
    rates = [level * 3 if second == 77 else level + second % 2 for second in range(1, seconds + 1)]
    write_log(
        f"{drive}/randread-iodepth-1-numjobs-1_iops.1.log",
        [(at * 1000, rate, 0, 0) for at, rate in enumerate(rates, 1) if at != 200],
    )


def test_a_long_log_is_a_central_line_in_a_band_that_keeps_the_extremes():
    long_run("a", 1000)
    [line] = chart("time", "a").rows[0].panels[0].lines
    assert len(line.x) <= 400 and line.y[-1] == approx(1000.5, abs=0.1)
    assert (min(line.band[0]), max(line.band[1])) == (0, 3000)


def test_no_drive_hides_another():
    for drive, level, seconds in (("a", 10_000, 10_000), ("b", 10_100, 10_000), ("hdd", 90, 300)):
        long_run(drive, level, seconds)
    overview, *own = (row.panels[0] for row in chart("time", "a", "b", "hdd").rows)
    assert [[line.name for line in panel.lines] for panel in (overview, *own)] == [
        ["a", "b", "hdd"],
        ["a"],
        ["b"],
        ["hdd"],
    ]
    assert own[0].y == own[1].y and own[2].y.high < 400 and own[2].x.high == 300 and "own scale" in own[2].title


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("suffix", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_every_kind_in_every_format(kind, suffix, start):
    call = cli("plot", kind, f"{NASTY}={MADE / 'per-io'}", "-o", f"new/chart.{suffix}", "--title", NASTY)
    assert (call.status, call.out) == (0, f"new/chart.{suffix}\n")
    assert Path(f"new/chart.{suffix}").read_bytes().startswith(start)


def test_wrong_calls_say_what_would_work(drives):
    before = Path("fast/1-1.json").read_bytes()
    for arguments, words in [
        (["bars", "fast", "-o", "fast/1-1.json"], "must end in .png"),
        (["bars", "fast", "--x", "depth"], "Did you mean 'iodepth'?"),
        (["bars", "fast", "--metric", "ipos"], "Did you mean 'iops'?"),
        (["bars", "fast", "--metric", "write.iops"], "no write figures"),
        (["time", "fast"], "--write_iops_log"),
        (["histogram", "fast"], "No point holds a latency distribution"),
    ]:
        call = cli("plot", *arguments)
        assert call.status == 2 and words in call.err
    assert Path("fast/1-1.json").read_bytes() == before


def assert_legible(figure):
    renderer = FigureCanvasAgg(figure).get_renderer()
    figure.draw(renderer)
    texts = [text for text in figure.findobj(Text) if text.get_visible() and text.get_text().strip()]
    boxes = [(text.get_text(), text.get_window_extent(renderer).padded(-1)) for text in texts]
    assert len(boxes) > 10
    assert [
        text for text, box in boxes if not (figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max))
    ] == []
    assert [(a, b) for (a, first), (b, second) in combinations(boxes, 2) if first.overlaps(second)] == []


@pytest.mark.parametrize("kind", ["bars", "compare", "time", "histogram"])
def test_no_text_overlaps_or_is_clipped_with_long_labels(kind):
    labels = {
        f"Drive {number} with a very long name, bought second-hand in the sales": MADE / "averaged"
        for number in range(4)
    }
    assert_legible(fioscope.load(labels).plot(kind, title="A long title " * 12))


@needs_shared
@pytest.mark.parametrize(
    ("kind", "folder"),
    [
        *((kind, "SERVER/IBM_M1015") for kind in ("bars", "compare", "histogram", "time")),
        *((kind, "FLOPPY") for kind in ("bars", "compare", "histogram", "time")),
        ("time", "HPDL380G8/RAID/NEW/FULL"),
        ("bars", "SERVER/HIGHPOINT"),
    ],
)
def test_charts_of_the_corpus_are_legible(kind, folder):
    assert_legible(fioscope.load(SHARED / "corpus/fio-plot/benchmark_data" / folder).plot(kind))
