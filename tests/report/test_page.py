"""What the page shows first, and what a reader can do with it."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from lab import need
from nights import entry, recorded
from pages import assert_legible, downloaded_rows, hour_with_a_drop, plotted, settled, shown, unfold
from pytest import approx
from support import FIXTURES, cli, job, write_log, write_report

from fioscope.charts.description import PALETTE
from fioscope.report.html.wording import without_commands

RANGES = "plots => plots.map((plot) => plot.layout.xaxis.range.map((end) => end * plot.layout.xaxis.scale.unit))"


def sweep(drive, speed, patterns=("read", "write"), depths=(1, 4, 16), bs=4096):
    """Each depth adds half of the speed. The slowest I/O in 100 takes four times the mean."""
    for direction in patterns:
        for step, depth in enumerate(depths):
            iops = speed * (1 + step / 2)
            entry = job(
                iops=iops, lat_ns=depth / iops * 1e9, bs=bs, direction=direction, options={"iodepth": str(depth)}
            )
            entry[direction]["lat_ns"]["percentile"] = {"99.000000": round(depth / iops * 4e9)}
            write_report(f"{drive}/{direction}-{bs}-{depth}.json", entry)


def three_drives():
    for drive, speed in (("disk", 100), ("sata", 10_000), ("nvme", 50_000)):
        sweep(drive, speed)
    return "disk", "sata", "nvme"


def logged(name, rates, bs=2**20):
    entry = job(iops=sum(rates) / len(rates), seconds=len(rates), bs=bs, direction="write", options={"rw": "write"})
    write_report(f"{name}.json", entry)
    for kind, factor in (("iops", 1), ("bw", bs // 1024)):
        write_log(f"{name}_{kind}.1.log", [(1000 * at, rate * factor, 1, 0) for at, rate in enumerate(rates, 1)])


def chart_titles(*paths):
    assert cli("report", *paths).status == 0
    return re.findall(r'class="drawing"><h\d>(.*?)<', Path("report.html").read_text())


def rows(page, *columns):
    cells = "rows => rows.map((row) => [...row.cells].map((cell) => cell.textContent))"
    return [tuple(row[at] for at in columns) for row in page.locator(".sortable tbody tr:visible").evaluate_all(cells)]


def test_a_write_that_drops_opens_with_its_course_and_one_rate(visit):
    logged("old/w", [400] * 60 + [100] * 60)
    logged("new/w", [500] * 120)
    page = visit("report", "old", "new")
    assert page.locator("figure:visible h2").all_inner_texts() == ["Performance over time"]
    assert page.locator(".ytitle").all_text_contents() == ["Bandwidth (MB/s)"]  # and nothing folded is drawn
    assert "old: cliff at 60 s" in page.locator(".lead").inner_text()
    page.get_by_label("Axis").select_option("By amount written")
    assert page.locator(".xtitle").text_content() == "Written (GB)"
    page.get_by_role("checkbox", name="old").uncheck()
    assert "old" not in page.locator(".lead .row").inner_text() and page.locator(".shapelayer path").count() == 0


def test_two_points_and_a_few_seconds_get_no_chart_of_their_own():
    sweep("pairs", 1000, depths=(1, 8))
    sweep("steps", 1000)
    for folder, seconds in (("brief", 4), ("long", 30)):
        for bs in (4096, 8192):
            logged(f"{folder}/{bs}", [100] * seconds, bs)
    for telling, empty, words in (
        ("steps", "pairs", "against throughput"),
        ("steps", "pairs", "by queue depth"),
        ("long", "brief", "over time"),
    ):
        assert [words in " ".join(chart_titles(folder)) for folder in (telling, empty)] == [True, False]


@pytest.mark.parametrize(("kind", "is_drawn"), [("search", True), ("climb", False)])
def test_two_points_make_a_curve_only_with_the_probes_of_a_search(kind, is_drawn):
    recorded(Path("out"), 0, [entry(("read", 4096, depth, 1000 * depth), 1) for depth in (1, 8, 64)])
    lines = list(map(json.loads, Path("out/manifest.jsonl").read_text().splitlines()))
    lines[-2]["attempts"][0] |= {"role": "probe", "step": {"number": 1, "kind": kind}}
    Path("out/manifest.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    assert ("against throughput" in " ".join(chart_titles("out"))) == is_drawn


@pytest.mark.full
def test_the_marks_and_the_target_follow_the_chosen_percentile(visit):
    sweep("ssd", 20_000, ["read"])  # means of 50, 133 and 400 µs; p99 of 0.2, 0.53 and 1.6 ms
    page = visit("report", "ssd")
    diamond = "plot => plot.data.find((trace) => trace.marker?.symbol === 'diamond').x[0]"
    assert page.locator(".lead .plot").evaluate(diamond) == 40_000
    page.locator(".lead").get_by_label("Metric").select_option("IOPS, p99 latency")
    assert page.locator(".lead .plot").evaluate(diamond) == 30_000
    assert re.search("target 1.00 ms.*within a p99 latency of 1.00 ms", page.locator(".lead").inner_text(), re.DOTALL)


def test_a_hue_is_a_drive_in_every_chart():
    sweep("one", 1000)
    for paths, hues in ((["one"], PALETTE[:1]), (three_drives(), PALETTE[:3])):
        chart_titles(*paths)
        views = "".join(re.findall(r"<script [^>]*data-workload.*?</script>", Path("report.html").read_text()))
        assert set(re.findall(r'"(#[0-9A-F]{6})', views)) == set(hues)


def test_a_hidden_drive_leaves_nothing_behind_and_a_filter_holds_everywhere(visit):
    page = visit("report", *three_drives())
    unfold(page)
    lead, compared = page.locator(".lead"), shown(page, "compared")
    assert lead.locator(".annotation-text").all_text_contents()[:2] == [
        "target 1.00 msfor 2 drives",
        "target 20.0 msfor disk",
    ]
    page.get_by_role("checkbox", name="disk").uncheck()
    settled(page)
    told = " ".join(page.locator(".lead, .fold:visible:not(#jobs), .job:visible").all_inner_texts())
    assert not re.search(r"\bdisk\b(?! is| would)|20.0 ms", told)
    assert lead.locator(".annotation-text").all_text_contents() == ["target 1.00 ms"] * 2
    assert compared.locator(".plot").first.locator(".ytick text").all_text_contents() == ["sata", "nvme"]
    ticks = lead.locator(".plot").first.locator(".ytick text").all_text_contents()
    assert len(ticks) > 2 and all(re.fullmatch(r"[\d.]+ [µm]s", tick) for tick in ticks)
    assert_legible(page)

    page.get_by_label("rw").select_option("randwrite")
    page.get_by_role("searchbox").fill("depth > 1 mean<500 us")
    assert rows(page, 0, 1, 3) == [("sata", "randwrite", "4"), ("nvme", "randwrite", "4"), ("nvme", "randwrite", "16")]
    assert [row["write.iops"] for row in downloaded_rows(page)] == ["15000.0", "75000.0", "100000.0"]
    assert plotted(shown(page, "by queue depth")) == {"sata": [15_000], "nvme": [75_000, 100_000]}
    assert lead.locator(".plot").count() == 1 and page.get_by_role("status").inner_text() == "Showing 3 of 18 results."

    for words, count in (
        ("jobs=1", 6),
        ("bs=4k iodepth!=4", 4),
        ("IOPS>=75k", 2),
        ("bandwidth<100MB/s", 3),
        ("dep", 6),
    ):
        page.get_by_role("searchbox").fill(words)
        assert len(rows(page, 0)) == count, words
    page.get_by_role("searchbox").fill("floppy")
    assert (
        page.locator("figure:visible").count() == 0
        and page.get_by_role("status").inner_text() == "Nothing is selected."
    )
    page.get_by_role("button", name="Show all").click()
    assert len(rows(page, 0)) == 18 and lead.is_visible()


@pytest.mark.full
def test_the_answer_follows_the_selection(visit):
    page = visit("report", *three_drives())

    def state():
        return [page.locator(each).all_inner_texts() for each in (".answer .name:visible", ".winner .name")]

    names, winners = state()
    assert {name.split()[0] for name in winners} == {"nvme"} and page.locator("[data-all]:visible").count()
    page.get_by_role("checkbox", name="nvme").uncheck()
    names, winners = state()
    assert {name.split()[0] for name in winners} == {"sata"} and not page.locator("[data-all]:visible").count()
    unfold(page, "Table")
    page.get_by_role("searchbox").fill("disk")
    names, winners = state()
    assert ({name.split()[0] for name in names}, winners) == ({"disk"}, [])


@pytest.mark.full
def test_the_table_sorts_by_several_columns_and_a_reload_keeps_the_place(visit):
    page = visit("report", *three_drives())
    page.get_by_role("checkbox", name="sata").uncheck()
    page.locator(".lead").get_by_label("Metric").select_option("IOPS, p99 latency")
    for name in ("Compared", "Table"):
        page.locator(".fold > summary", has_text=name).last.click()
    page.get_by_role("searchbox").fill("randread")
    page.get_by_role("button", name="depth").dblclick()
    page.get_by_role("button", name="mean lat").click(modifiers=["Shift"])
    order = [(drive, depth) for depth in ("16", "4", "1") for drive in ("nvme", "disk")]
    assert rows(page, 0, 3) == [(row["label"], row["iodepth"]) for row in downloaded_rows(page)] == order

    top = page.locator("#results").bounding_box()["y"]
    page.wait_for_function("() => history.state?.order.length === 2 && history.state.top === scrollY && scrollY > 0")
    page.reload()
    settled(page)
    assert rows(page, 0, 3) == order and page.locator("#results").bounding_box()["y"] == approx(top, abs=2)
    assert "p99" in page.locator(".lead .ytitle").first.text_content()


def test_zooming_shows_a_short_drop_as_it_was_in_all_panels_and_by_touch(visit):
    page = visit("report", hour_with_a_drop(), width=390, has_touch=True, is_mobile=True)
    plots, caption = page.locator(".lead .plot"), page.locator(".lead .windows")

    def ranges():
        settled(page)
        [shared] = set(map(tuple, plots.evaluate_all(RANGES)))
        return shared

    assert plots.count() == 2 and ranges() == approx((0, 3600)) and caption.inner_text() == "Windows of 9 s."
    for _ in range(6):
        page.get_by_role("button", name="Zoom in").tap()
    assert ranges() == approx((1800 - 28.125, 1800 + 28.125)) and caption.inner_text() == "Windows of 100 ms."
    line = plots.first.evaluate("plot => plot.data.at(-1)")
    low = [60 * x for x, y in zip(line["x"], line["y"], strict=True) if y < 49_000]
    assert low == approx([1800.05 + step / 10 for step in range(30)], abs=0.01) and set(line["y"]) == {5000, 50_000}
    assert "30:00" in plots.last.locator(".xtick text").all_text_contents()
    page.get_by_role("button", name="Zoom out").tap()
    assert ranges() == approx((1800 - 56.25, 1800 + 56.25))

    plots.last.scroll_into_view_if_needed()
    frame, screen = plots.last.locator(".nsewdrag").bounding_box(), page.context.new_cdp_session(page)

    def gesture(*moves):
        """Each move has the fingers' places, as shares of the axis."""
        for number, shares in enumerate((*moves, ())):
            fingers = [{"x": frame["x"] + share * frame["width"], "y": frame["y"] + 40} for share in shares]
            kind = "touchEnd" if not shares else "touchMove" if number else "touchStart"
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})

    gesture((0.4, 0.6), (0.3, 0.7), (0.1, 0.9))
    assert ranges() == approx((1800 - 14.06, 1800 + 14.06), abs=0.5)
    gesture((0.75,), (0.5,), (0.25,))
    assert ranges() == approx((1800, 1828.1), abs=1)
    page.get_by_role("button", name="Reset zoom").click()  # a tap so soon after a swipe may only stop its fling
    assert ranges() == approx((0, 3600)) and caption.inner_text() == "Windows of 9 s."


def test_at_390_px_the_first_chart_is_whole(visit):
    for drive, speed in (("a drive with a long name", 100), ("another of that kind", 300)):
        sweep(drive, speed, depths=[1])
    page = visit("report", "a drive with a long name", "another of that kind", width=390)
    assert (
        page.locator(".lead .stack").evaluate_all("all => all.map((each) => each.scrollWidth - each.clientWidth)")
        == [0] * 4
    )
    assert "a drive with a long name" in page.locator(".lead .annotation-text").all_text_contents()
    assert_legible(page)


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("It fits the cache. Give --size 8G. Direct I/O was off.", "It fits the cache. Direct I/O was off."),
        ("A larger cache would not show; write more, with --size.", "A larger cache would not show."),
        ("It stopped at 1.5 s. `fioscope resume` measures it again.", "It stopped at 1.5 s."),
        ("fio ran with --readonly.", "fio ran with --readonly."),
        ("Two were read. ssd --old is slower.", "Two were read. ssd --old is slower."),
    ],
)
def test_advice_for_the_command_line_is_left_out(text, left):
    assert without_commands(text, ["ssd --old"]) == left


def test_the_page_gives_no_advice_for_the_command_line():
    write_log("logs/x_lat.1.log", [(1000 * at, 100_000, 0, 0) for at in range(1, 30)])
    assert "--log-" in cli("table", "logs", "--read-logs").out
    chart_titles("logs", FIXTURES / "format-1", *three_drives())
    page = Path("report.html").read_text().partition("<main>")[2].partition('id="jobs"')[0]
    prose = re.sub(r'<script[^>]*id="csv".*?</script>', "", page)
    assert "Latency logs are taken" in prose and not re.findall(r".{,40}(?: --[a-z]|fioscope [a-z]).{,40}", prose)


@pytest.mark.parametrize("scheme", ["light", pytest.param("dark", marks=pytest.mark.full)])
def test_axe_finds_nothing_and_the_focus_shows(visit, scheme):
    logged("sata/w", [400] * 60 + [100] * 60)
    page = visit("report", *three_drives(), color_scheme=scheme, bypass_csp=True)
    for part in (page.locator(".lead .plot").first, page.locator(".fold > summary").first):
        page.keyboard.press("Tab")
        part.scroll_into_view_if_needed()
        before = page.screenshot()
        part.focus()
        assert page.screenshot() != before and part.evaluate("part => part.matches(':focus-visible')")
    unfold(page)
    found = Axe().run(page).response["violations"]
    assert [(each["id"], each["nodes"][0]["html"][:200]) for each in found] == []


@pytest.mark.full
def test_paper_has_every_section_and_no_sliced_panel(visit):
    need("pdftotext")
    page = visit("report", *three_drives())
    names = page.locator(".fold > summary h2").all_inner_texts()
    overflowing = "all('.plot').filter((plot) => Math.abs(plot.layout.width - plot.clientWidth) > 1).length"
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    assert page.locator("details:not([open]):visible").count() == page.evaluate(overflowing) == 0
    page.pdf(path="page.pdf", format="A4")
    sheets = subprocess.run(["pdftotext", "page.pdf", "-"], capture_output=True, text=True, check=True).stdout.split(
        "\f"
    )
    assert all(name in "".join(sheets) for name in names) and "randwrite" in "".join(sheets)
    titles = page.locator(".drawing > :first-child").all_text_contents()
    for sheet in sheets:  # a chart's last line is its credit
        assert sum(sheet.splitlines().count(title) for title in titles) == sheet.count("· fioscope") - (
            sheet is sheets[-2]
        )
    assert page.locator(".fold[open]").count() == 0
