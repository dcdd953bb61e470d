"""What the terminal prints. The golden files hold figures that the tests chose, and arithmetic on them."""

import os
import pty
import re
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import SHARED, cli, document, job, needs_shared, points, write_log, write_report

GOLDEN = Path(__file__).with_name("golden")
MIB = 2**20
DAY = 1_790_000_000  # 2026-09-21, 14:13
_MINUTES = count()


@pytest.fixture(autouse=True)
def _eighty_columns(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")


def measured(folder, iops, depth=1, rw="randread", bs=4096, run=0, seconds=30, day=0, **options):
    """Latency follows from the rate and the depth."""
    options = {"rw": rw, "iodepth": str(depth), "direct": "1", "ioengine": "libaio", **options}
    entry = job("job", iops, seconds, 1e9 * depth / iops, bs, options, rw.removeprefix("rand"))
    write_report(
        f"{folder}/{rw}-{bs}-{depth}-run{run}.json", entry, timestamp=DAY + 86400 * day + 60 * (next(_MINUTES) % 400)
    )


def five_drives():
    rates = {"alder": (8, 80, 60), "birch": (10, 81, 40), "cedar": (5, 50, 70), "damson": (7, 64, 16)}
    for name, (single, reads, writes) in rates.items():
        for rw, depth, iops in (("randread", 1, single), ("randread", 32, reads), ("randwrite", 32, writes)):
            measured(f"all/{name}", iops * 1000, depth, rw)
    for rw, depth, iops in (("randread", 1, 100), ("randread", 32, 400), ("randwrite", 32, 320)):
        measured("all/a-disk", iops, depth, rw)


def long_write(folder, fast=2000, slow=400):
    speeds = [fast] * 20 + [slow] * 100
    options = {"rw": "write", "direct": "1", "write_bw_log": "w", "log_avg_msec": "1000"}
    iops = sum(speeds) * 1e6 / MIB / 120
    write_report(f"{folder}/w.json", job("w", iops, 120, 1e9 / iops, MIB, options, "write"), timestamp=DAY)
    rows = [(1000 * (second + 1), round(speed * 1e6 / 1024), 1, 0, 0) for second, speed in enumerate(speeds)]
    write_log(f"{folder}/w_bw.1.log", rows)


def first_run():
    for rw, bs, depth, iops in (
        ("read", MIB, 1, 400), ("read", MIB, 8, 500), ("randread", 4096, 1, 8000), ("randread", 4096, 8, 40_000),
        ("randread", 4096, 32, 80_000), ("write", MIB, 1, 250), ("randwrite", 4096, 1, 20_000),
        ("randwrite", 4096, 32, 25_000),
    ):  # fmt: skip
        measured("ssd", iops, depth, rw, bs)


def before_and_after():
    for run in range(5):
        for name, reads, writes in (("before", 10_000, 5000), ("after", 8000, 5000)):
            measured(f"runs/{name}", reads + 10 * (run - 2), run=run)
            measured(f"runs/{name}", writes + 10 * (run - 2), rw="randwrite", run=run)


def bad_drive():
    measured("bad", 900_000, direct="0", size="1G")
    write_report("bad/broken.json", job(direction="write", error=5), timestamp=DAY)


def mixed():
    for name, iops in (("a-drive-with-a-long-name", 7000), ("another-drive", 70_000)):
        entry = job(iops=iops, options={"rw": "randrw", "rwmixread": "70", "direct": "1"}, lat_ns=1e9 / iops * 0.7)
        entry["write"] = job(iops=iops * 3 // 7, direction="write", lat_ns=1e9 / iops * 0.7)["write"]
        write_report(f"mix/{name}/r.json", entry)


CASES = {
    "one-drive": (first_run, "explain ssd"),
    "five-drives": (five_drives, "explain all"),
    "five-drives-compared": (five_drives, "compare all"),
    "before-and-after": (before_and_after, "compare runs"),
    "sustained-write": (lambda: long_write("ssd"), "explain ssd"),
    "bad-drive": (bad_drive, "explain bad"),
    "mixed-table": (mixed, "table mix"),
    "card": (first_run, "report ssd -o card.txt"),
}


@pytest.mark.parametrize("name", CASES)
def test_the_main_cases_print_this(name):
    make, command = CASES[name]
    make()
    call = cli(*command.split())
    assert call.status == 0
    assert (Path("card.txt").read_text() if name == "card" else call.out) == (GOLDEN / f"{name}.txt").read_text()


def test_a_run_ends_like_this(lab):
    # Other tests keep the disk busy, so it may not keep the pace.
    paced = ("--set", "rate_iops=100", "--set", "ioengine=null")
    done = lab.run("run", lab.directory(), "--runtime", "1s", "--size", "8M", *paced, "-o", "out")
    figures = r"\d[\d.,]*(?= (?:IOPS|[µm]?s\b))"
    lines = re.sub(figures, "N", done.stdout).splitlines()
    heading = r".*/target,\s+20\d\d-\d\d-\d\d\n! Caution: The null engine does no I/O[^\n]*"
    assert re.fullmatch(heading, "\n".join(lines[: lines.index("")]), re.DOTALL)
    assert any(" ".join(line.split()).startswith("4 KiB random read one at a time N IOPS N") for line in lines)
    assert " ".join(done.stdout.split()).count("rate_iops=100 set the load") == 1
    assert lines[-1] == f"Report: {lab.folder}/out/report.html" and len(lines) <= 25


def test_progress_keeps_to_one_line_of_a_terminal(lab):
    ours, its = pty.openpty()
    flags = ["--iodepth", "1,2", "--runtime", "1s", "--size", "8M", "-o", "out"]
    command = [sys.executable, "-m", "fioscope", "run", lab.directory(), *flags]
    with subprocess.Popen(command, stderr=its, stdout=subprocess.DEVNULL, env={**os.environ, "TERM": "xterm"}):
        os.close(its)
        shown = b""
        try:
            while piece := os.read(ours, 65536):
                shown += piece
        except OSError:  # the other end is closed
            os.close(ours)
    text = shown.decode()
    live = text[text.index("\x1b[?25l") : text.index("\x1b[?25h")]
    frames = [re.sub(r"\x1b\[[\d;?]*[a-zA-Z]", "", frame) for frame in live.split("\r")]
    assert "[1/2]" in live and "[2/2]" in live and "\n" not in live.rstrip("\r\n") and max(map(len, frames)) <= 80


def test_the_base_is_the_first_path_or_else_what_makes_sense():
    five_drives()
    before_and_after()
    for night, iops in enumerate((900, 1000, 1100)):
        measured(f"nights/2026-10-0{night + 1}/data", iops)
    bases = {
        "runs": "before",
        "runs/after runs/before": "after",
        "all": "alder",
        "all --base cedar": "cedar",
        "nights": "2026-10-01",
    }
    assert {key: document("compare", *key.split())["base_label"] for key in bases} == bases
    assert "Did you mean 'cedar'?" in cli("compare", "all", "--base", "ceder").err


def test_by_compares_the_values_of_a_key_and_names_what_it_leaves_out():
    for run in range(3):
        measured(f"r/x{run}", 1000 + run, ioengine="libaio", day=1)
        measured(f"r/y{run}", 1500 + run, ioengine="psync", day=0)
    write_report("r/other/r.json")
    found = document("compare", "r", "--by", "ioengine")
    [row] = [row for row in found["rows"] if row["metric"] == "read.iops"]
    assert (found["base_label"], row["label"]) == ("ioengine=psync", "ioengine=libaio")  # the earlier is the base
    assert (row["base"], row["value"], row["runs"], row["verdict"]) == (1501, 1001, 3, "worse")
    assert found["differences"] == [] and "1 point without ioengine" in found["problems"][0]["message"]
    assert "bs is 4 KiB everywhere" in cli("compare", "r", "--by", "bs").err
    assert "Did you mean 'ioengine'?" in cli("compare", "r", "--by", "ioengin").err


def test_by_takes_a_tag(lab):
    target = lab.directory()
    for firmware, rate in (("B", 200), ("A", 100)):
        flags = ["--runtime", "1s", "--size", "8M", "--set", f"rate_iops={rate}", "--tag", f"firmware={firmware}"]
        assert lab.run("run", target, *flags, "-o", f"runs/{firmware}").returncode == 0
    found = document("compare", "runs", "--by", "firmware")
    assert found["base_label"] == "firmware=B" and found["rows"][0]["change"] == pytest.approx(-0.5, abs=0.1)


@pytest.mark.parametrize(
    ("key", "order"),
    [("iops", "bac"), ("read.iops", "bac"), ("latency", "abc"), ("iodepth", "acb"), ("depth", "acb"), ("label", "abc")],
)
def test_the_table_sorts_a_metric_best_first_and_a_parameter_upwards(key, order):
    measured("b", 4000, 8)
    measured("a", 1000, 1)
    measured("c", 500, 4)
    assert "".join(point["label"] for point in points("b", "a", "c", "--sort", key)) == order


def test_what_has_no_figure_is_sorted_last_and_a_wrong_key_is_named():
    write_report("failed/r.json", job(iops=9000, error=5))
    measured("writes", 5000, rw="randwrite")
    measured("reads", 10)
    assert points("failed", "writes", "reads", "--sort", "read.iops")[0]["label"] == "reads"
    assert [each["label"] for each in points("failed", "reads", "writes", "--sort", "iops")][-1] == "failed"
    call = cli("table", "reads", "--sort", "iodeph")
    assert call.status == 2 and "Did you mean 'iodepth'?" in call.err


@pytest.mark.parametrize("deepest_write", [{}, {128: 1500}])
def test_a_short_answer_keeps_one_io_at_a_time(deepest_write, monkeypatch):
    for rw, bs, rates in (
        ("read", MIB, {1: 1200, 8: 1700}),
        ("randread", 4096, {1: 24_000, 4: 70_000, 16: 105_000, 32: 102_000, 128: 115_000}),
        ("write", MIB, {1: 1100, 8: 1300}),
        ("randwrite", 4096, {1: 20_000, 32: 58_000, 128: 67_000}),
        ("randwrite", 8192, deepest_write),
    ):
        for depth, iops in rates.items():
            measured("ssd", iops, depth, rw, bs, seconds=3)
    monkeypatch.setattr("fioscope.report.answer.text.SCREEN_LINES", 25)  # as at the end of a run
    text = cli("explain", "ssd").out
    assert len(text.splitlines()) <= 25
    assert len(re.findall(r"(?m)^\d .* one at a time  ", text)) == 4


def test_a_figure_that_is_not_the_storages_wins_nothing():
    measured("ram", 2_000_000, ioengine="null")
    measured("ssd", 9000)
    measured("usb", 3000)
    lines = cli("explain", "ram", "ssd", "usb").out.splitlines()
    assert lines[1].startswith(
        "! Caution for ram"
    ) and "ssd is fastest at 4 KiB random read, 3.0 times as fast" in " ".join(lines)
    assert next(line for line in lines if "2.00M" in line).startswith("3. ram")
    assert "There is no winner" in cli("explain", "ram", "ssd").out


def test_long_writes_are_ranked_by_what_lasts():
    long_write("bursty", 4000, 300)  # a mean of 917 MB/s
    long_write("steady", 1000, 600)  # and of 667
    for command in ("explain", "compare"):
        text = " ".join(cli(command, "bursty", "steady").out.split())
        assert "bursty: 1 MiB sequential write drops from 4.00 GB/s" in text
    assert "steady is fastest at 1 MiB sequential write" in " ".join(cli("explain", "bursty", "steady").out.split())


def test_a_figure_has_one_value_in_every_output():
    for depth, iops in ((1, 9000), (4, 63_900), (32, 64_400), (128, 70_000)):
        measured("ssd", iops, depth)
    assert cli("report", "ssd", "-o", "card.txt").status == cli("report", "ssd", "-o", "post.md").status == 0
    assert cli("report", "ssd").status == cli("plot", "card", "ssd", "-o", "card.svg").status == 0
    for text in (cli("explain", "ssd").out, Path("card.txt").read_text(), Path("post.md").read_text()):
        assert re.findall(r"(\S+) IOPS[ |]+\d+ µs[ |\\]+\*", text) == ["64.4k"]
    assert re.findall(r"<strong>(\S+) IOPS</strong>", Path("report.html").read_text()) == ["64.4k"]
    assert "64.4k IOPS at 497 µs · within 1.00 ms" in Path("card.svg").read_text()


def test_cards_name_nobody():
    measured("home/jdoe-box/results", 9000, filename="/home/jdoe/scratch")
    assert cli("report", "home", "-o", "card.txt").status == cli("plot", "card", "home", "-o", "card.svg").status == 0
    for name in ("card.txt", "card.svg"):
        assert "9,000 IOPS" in Path(name).read_text() and "jdoe" not in Path(name).read_text()


def test_the_slowest_of_many_is_named():
    for node in range(60):
        measured(f"fleet/host-{chr(97 + node // 26)}{chr(97 + node % 26)}", 2000 if node == 30 else 9000 + 10 * node)
    text = cli("explain", "fleet").out
    assert "1 of 60 is slow.\nhost-be: " in text and len(text.splitlines()) <= 40


WORKLOADS = st.tuples(
    st.sampled_from(["read", "randread", "randwrite", "write"]),
    st.sampled_from([512, 4096, 65536, MIB]),
    st.sampled_from([1, 8, 128]),
    st.integers(1, 3_000_000),
    st.sampled_from([0.5, 30]),
    st.sampled_from(["0", "1"]),
)


@settings(max_examples=15, suppress_health_check=list(HealthCheck))
@given(
    st.dictionaries(
        st.text("abc-_ 9", min_size=1, max_size=40).map("d{}".format),
        st.lists(WORKLOADS, min_size=1, max_size=8),
        min_size=1,
        max_size=7,
    )
)
def test_any_answer_fits_its_screen_and_keeps_its_cautions(tmp_path_factory, drives):
    folder = tmp_path_factory.mktemp("drives")
    for number, workloads in enumerate(drives.values()):
        for rw, bs, depth, iops, seconds, direct in workloads:
            measured(folder / str(number), iops + 1, depth, rw, bs, seconds=seconds, direct=direct)
    paths = [f"{label}={folder / str(number)}" for number, label in enumerate(drives)]
    assert cli("report", *paths, "-o", "card.txt").status == 0
    is_doubted = any(doubt["severity"] != "note" for point in points(*paths) for doubt in point["caveats"])
    outputs = [(cli("explain", *paths).out, 40), (cli("compare", *paths).out, 40), (Path("card.txt").read_text(), 20)]
    for text, height in (*outputs, (cli("table", *paths).out, 10**6)):
        assert len(text.splitlines()) <= height and all(len(line) <= 80 for line in text.splitlines()), text
    assert all(("Caution" in text) == is_doubted for text, _ in outputs if text)


@needs_shared
@pytest.mark.parametrize("command", ["explain", "compare"])
def test_five_real_drives_take_one_screen(command):
    call = cli(command, SHARED / "corpus/fio-plot/benchmark_data/SERVER/IBM_M1015")
    lines = (call.err + call.out).splitlines()
    assert len(lines) <= 40 and max(map(len, lines)) <= 80
    assert lines[1].startswith("KINGSTONDC500M and SAMSUNG_860_PRO share the lead at 4 KiB random read")


def test_a_winner_with_the_lower_rate_is_said_to_win_by_the_target():
    measured("all/prompt", 2000)
    measured("all/queued", 8000, 32)
    said = " ".join(cli("explain", "all", "--latency-target", "mean=1ms").out.split())
    assert "prompt is fastest within the latency target at 4 KiB random read." in said


def test_a_drive_below_its_data_sheet_is_not_likened_to_one_that_meets_it():
    measured("all/sound", 90_000, 32)
    measured("all/tired", 40_000, 32)
    said = " ".join(cli("explain", "all", "--rated", "randread=90k").out.split())
    assert "Likewise" not in said and "- sound: " in said and "- tired: " in said


def test_a_network_engine_is_not_said_to_use_the_page_cache():
    measured("remote", 2000, ioengine="nbd", direct="0")
    assert cli("report", "remote", "-o", "card.txt").status == 0
    assert "nbd" in (card := Path("card.txt").read_text()) and "page cache" not in " ".join(card.split())


def test_where_no_load_meets_the_target_each_is_marked():
    measured("slow", 20)
    measured("slow", 160, 8)
    assert len(re.findall(r"IOPS +50.0 ms +x$", cli("explain", "slow").out, re.MULTILINE)) == 2
