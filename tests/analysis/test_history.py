"""Histories whose truth is known: made-up nights, and a real device whose delay changes."""

import re
import subprocess
import tarfile
import zipfile

import pytest
from nights import WORKLOADS, day, entry, firmware_update, noisy, plain, recorded
from pytest import approx
from seeded_series import KINDS, judged, series
from support import cli, document, job, write

import fioscope
from fioscope.analysis.history.recognition import is_history
from fioscope.readers.load import read_paths

ONE = WORKLOADS[:1]


def said(*arguments):
    call = cli(*arguments)
    assert call.status == 0, call.err
    return " ".join(call.out.split())


def steps(folder):
    return [(each["index"], each["verdict"]) for each in document("history", folder)["changes"]]


@pytest.fixture(scope="module")
def updated(tmp_path_factory):
    return firmware_update(tmp_path_factory.mktemp("kept") / "nights", nights=30, at=20)


def test_a_drop_is_one_event_with_what_differs(updated):
    found = document("history", updated)
    first = {"index": 0, "label": "2026-10-01", "time": "2026-10-01T02:00:00Z", "tags": {"commit": "c0ffee00"}}
    assert found["runs"][0] == first
    assert sorted(each["metric"] for each in found["changes"]) == ["read.bw_bytes", *["read.iops"] * 2, "write.iops"]
    for change in found["changes"]:
        assert (change["index"], change["verdict"], change["event"]) == (20, "worse", 0)
        assert change["change"] == approx(-0.15, abs=0.04)
        assert change["differs"] == {"firmware": ["FW1", "FW2"], "commit": ["c0ffee19", "c0ffee20"]}
    assert fioscope.load(updated).history()["changes"] == found["changes"]


@pytest.mark.parametrize("command", ["history", "explain", "compare"])
def test_every_answer_opens_with_the_change(updated, command):
    lines = cli(command, updated).out.splitlines()
    assert lines[1].startswith(f"Worse between {day(19)} and {day(20)}") and len(lines) < 25
    assert "firmware FW1 to FW2" in " ".join(" ".join(lines).split()) and "better" not in "".join(lines)


def test_markdown_has_the_verdict_first_and_the_rest_folded(updated):
    verdict, rest = cli("history", updated, "--format", "markdown").out.split("\n\n", 1)
    assert verdict.startswith("**Worse between") and "FW2" in verdict
    assert not re.sub(r"<details>.*?</details>", "", rest, flags=re.DOTALL).strip()


def test_the_chart_marks_the_change_between_its_two_runs(updated):
    panels = [axes for axes in fioscope.load(updated).plot("history").axes if axes.lines]
    dashed = [[line.get_xdata()[0] for line in axes.lines if line.get_linestyle() == "--"] for axes in panels]
    assert dashed == [[19.5]] * 4


def test_an_anonymous_report_tells_the_change_and_no_name(tmp_path):
    measure = noisy(3, 0.01)
    for night in range(12):
        for host in ("zanzibar", "quagmire"):
            level = 0.7 if night >= 6 and host == "zanzibar" else 1
            tags, firmware = {"ticket": f"wombat{night}"}, f"FW{1 + (night >= 6)}"
            folder = tmp_path / "nights" / f"{host}-{day(night)}"
            recorded(folder, night, measure(level, ONE), tags, system={"hostname": host}, firmware=firmware)
    for name in ("page.html", "card.txt"):
        said("report", tmp_path / "nights", "--anonymous", "-o", tmp_path / name)
        text = " ".join(re.sub(r"[\w+/=]{500,}", "", (tmp_path / name).read_text()).split())
        assert "firmware FW1 to FW2" in text and not re.search("zanzibar|quagmire|wombat|S3CR3T", text)


def test_compare_judges_nights_by_the_noise_between_them(tmp_path):
    """Each night's own repeats agree within 0.2 %, and the nights within 4 %."""
    for night, share in enumerate(series(5, step=-0.3, at=15, runs=20, noise=0.04)):
        for repeat in range(3):
            made = entry(ONE[0], share / 1000 * (1 + repeat / 1000))
            plain(tmp_path / day(night) / f"run{repeat}.json", night, made, seconds=70 * repeat)
    rows = document("compare", tmp_path)["rows"]
    assert {row["label"] for row in rows if row["verdict"] == "worse"} == {day(night) for night in range(15, 20)}
    assert "better" not in {row["verdict"] for row in rows}


LAYOUTS = {
    "a file a night": lambda night, _: f"{day(night)}.json",
    "a folder a night": lambda night, load: f"{day(night)}/load{load}.json",
    "a folder a month": lambda night, load: f"{day(night + 25)[:7]}/{day(night + 25)[8:]}/load{load}.json",
    "commits, which have no order": lambda night, load: f"{night * 7919 % 13:07x}a/load{load}.json",
}


@pytest.mark.parametrize("name", LAYOUTS.values(), ids=LAYOUTS)
def test_runs_are_found_and_put_in_time_order(tmp_path, name):
    measure = noisy(1, 0.01)
    for night in range(12):
        entries = measure(1 if night < 7 else 0.8, WORKLOADS[:2])
        for load, each in enumerate(entries):
            plain(tmp_path / name(night, load), night, each, seconds=70 * load)
    assert len(document("history", tmp_path)["runs"]) == 12
    assert set(steps(tmp_path)) == {(7, "worse")} and is_history(fioscope.load(tmp_path).points)


@pytest.mark.parametrize("kind", [None, "zip", "tar"])
def test_the_logs_of_result_folders_are_not_read(tmp_path, kind):
    for night in range(6):
        recorded(tmp_path / "nights" / day(night), night, [entry(WORKLOADS[0], 1)])
    write(tmp_path / "nights" / day(0) / "data/000/fio_bw.1.log", "1000, 500, 0, 0, 0\n")
    path = tmp_path / "nights"
    if kind:
        path = tmp_path / f"nights.{kind}"
        files = sorted((tmp_path / "nights").rglob("*.*"), key=lambda file: (len(file.parts), file))
        with zipfile.ZipFile(path, "w") if kind == "zip" else tarfile.open(path, "w") as archive:
            for file in files:
                (archive.write if kind == "zip" else archive.add)(file, file.relative_to(tmp_path))
    with_logs, without = (read_paths([(None, str(path))], needs_logs=needs).points for needs in (True, False))
    assert len(with_logs) == len(without) == 6
    assert with_logs[0].logs and not without[0].logs


def test_workloads_in_files_of_their_own_make_one_event(tmp_path):
    measure = noisy(1, 0.01)
    for night in range(12):
        for load, each in enumerate(measure(1 if night < 7 else 0.8)):
            plain(tmp_path / f"{'abcd'[load] * 3}-{day(night)}.json", night, each, seconds=70 * load)
    changes = document("history", tmp_path)["changes"]
    assert sorted((each["event"], each["index"], each["subject"]) for each in changes) == [
        (0, 28 + load, None) for load in range(4)
    ]


def test_without_times_runs_go_by_name_and_that_is_said(tmp_path):
    for night in range(12):
        plain(tmp_path / f"night{night}.json", 0, job(iops=1000 + night % 2 + 500 * (night >= 9)))
        path = tmp_path / f"night{night}.json"
        write(path, re.sub(r'"timestamp": \d+,', "", path.read_text()))
    assert steps(tmp_path) == [(9, "better")] and "order of their names" in said("history", tmp_path)


@pytest.mark.parametrize("name", ["{drive}/{day}.json", "{day}/{drive}.json", "{drive}-{day}.json", "{day}/{drive}/a"])
def test_drives_that_only_their_paths_name_are_kept_apart(tmp_path, name):
    measure = noisy(2, 0.01)
    for night in range(12):
        for turn, (drive, level) in enumerate((("node1", 1), ("node2", 0.1 if night < 5 else 0.05))):
            plain(tmp_path / name.format(drive=drive, day=day(night)), night, *measure(level, ONE), seconds=99 * turn)
    found = document("history", tmp_path)
    [change] = found["changes"]
    assert (change["subject"], change["change"]) == ("node2", approx(-0.5, abs=0.02)) and not found["outliers"]
    assert found["runs"][change["index"]]["time"].startswith(day(5))


@pytest.mark.parametrize(
    ("other", "differs"),
    [
        ({"model": "Slow HDD"}, None),
        ({"serial": "OTHER"}, None),
        ({"system": {"hostname": "other"}}, None),
        ({"system": {"cpu": "Acme 3"}}, None),
        ({"system": {"kernel": "Linux 6.8.0"}}, {"kernel": ["Linux 6.1.0", "Linux 6.8.0"]}),
        ({"firmware": "FW2"}, {"firmware": ["FW1", "FW2"]}),
    ],
    ids=str,
)
def test_another_machine_is_no_change_but_an_update_is(tmp_path, other, differs):
    measure = noisy(1, 0.01)
    for night in range(14):
        recorded(tmp_path / day(night), night, measure(1 if night < 7 else 0.5, ONE), **(other if night >= 7 else {}))
    assert [each["differs"] for each in document("history", tmp_path)["changes"]] == [differs] * bool(differs)


def test_throw_away_machines_of_one_kind_are_one_history(tmp_path):
    measure = noisy(1, 0.01)
    for night in range(10):
        made = measure(1 if night < 5 else 0.5, ONE)
        recorded(tmp_path / day(night), night, made, system={"hostname": f"vm{night}"}, serial=f"vol{night}")
    assert steps(tmp_path) == [(5, "worse")] and is_history(fioscope.load(tmp_path).points)


@pytest.mark.parametrize(
    ("name", "apart_s"),
    [
        ("node{:03}.json", 5),
        ("node{:03}/2026-10-01.json", 5),
        ("disk-{}.json", 86400),
        ("10.0.0.{}.json", 60),
        ("run{}.json", 70),
        ("recordsize-{}k.json", 600),
    ],
)
def test_fleets_rivals_and_repeats_are_no_history(tmp_path, name, apart_s):
    for number in range(10):
        plain(tmp_path / name.format(number), 0, job(), seconds=apart_s * number)
    assert not is_history(fioscope.load(tmp_path).points)


def test_drives_that_pass_one_test_station_are_no_history(tmp_path):
    for night in range(8):
        recorded(tmp_path / day(night), night, [job()], serial=f"S{night}")
    assert not is_history(fioscope.load(tmp_path).points)
    assert "taken to be of one machine and drive" in said("history", tmp_path)


def test_one_bad_run_is_an_outlier_and_a_bad_newest_one_comes_first(tmp_path):
    measure = noisy(1, 0.02)
    for night in range(20):
        plain(tmp_path / f"{day(night)}.json", night, *measure(0.6 if night in (8, 19) else 1, ONE))
    found = document("history", tmp_path)
    assert [(each["index"], each["may_last"]) for each in found["outliers"]] == [(8, False), (19, True)]
    assert not found["changes"] and cli("history", tmp_path).out.splitlines()[1].startswith(f"Worse in {day(19)}")


def test_a_tail_that_grows_alone_is_a_change(tmp_path):
    for night in range(12):
        plain(tmp_path / f"{day(night)}.json", night, entry(ONE[0], 1 + night % 3 / 100, tail=1 if night < 6 else 3))
    [change] = document("history", tmp_path)["changes"]
    assert (change["metric"], change["index"], change["change"]) == ("read.lat_p99_ns", 6, approx(2, rel=0.02))


def test_drift_is_named_as_drift(tmp_path):
    for night, iops in enumerate(series(1, slope=-0.25, runs=40)):
        plain(tmp_path / f"{day(night)}.json", night, entry(ONE[0], iops / 1000))
    found = document("history", tmp_path)
    assert not found["changes"] and [each["change"] for each in found["drifts"]] == [approx(-0.25, abs=0.05)]
    assert "Slow drift for the worse" in said("history", tmp_path)


def test_too_few_runs_and_a_failed_newest_one_do_not_reassure(tmp_path):
    for night in range(4):
        plain(tmp_path / f"{day(night)}.json", night, job(error=5 * (night == 3)))
    text = said("history", tmp_path)
    assert "Too little history" in text and f"{day(3)}, has no result" in text and "o lasting change" not in text


def test_a_change_that_was_taken_back_is_two():
    values = [value * (0.8 if 100 <= run < 106 else 1) for run, value in enumerate(series(1, runs=300))]
    assert [(event.last, event.changes[0].verdict) for event in judged(values).events] == [
        (100, "worse"),
        (106, "better"),
    ]


def test_figures_without_any_noise():
    assert not judged([5.0] * 30).events
    assert [event.last for event in judged([5.0] * 20 + [4.0] * 10).events] == [20]


@pytest.mark.full
@pytest.mark.parametrize(
    ("kind", "bound"),
    list(zip(KINDS, (0.03, 0.03, 0.03, 0.95, 0.8, 0.95, 0.9), strict=True)),
)
def test_the_rates_on_seeded_series(kind, bound):
    found, at = [judged(series(seed, **KINDS[kind])) for seed in range(500)], KINDS[kind].get("at")
    if at is None:
        assert sum(bool(each.events or each.drifts) for each in found) <= bound * len(found)
    else:
        assert sum(any(abs(event.last - at) <= 2 for event in each.events) for each in found) >= bound * len(found)


@pytest.mark.full
def test_a_real_device_whose_delay_changes_is_dated(lab):
    for run in range(14):
        server, uri = lab.nbd("--filter=delay", "memory", "32M", f"rdelay={40 if run < 8 else 60}ms")
        fio = ["fio", "--name=j", "--ioengine=nbd", f"--uri={uri}", "--rw=randread", "--time_based", "--runtime=1"]
        name = f"--output={lab.folder}/nights/{run * 5 % 14}.json"  # only their times tell the order
        (lab.folder / "nights").mkdir(exist_ok=True)
        subprocess.run([*fio, "--output-format=json", name], check=True, capture_output=True, timeout=60)
        server.terminate()
        server.wait()
    changes = document("history", lab.folder / "nights")["changes"]
    [rate] = [change for change in changes if change["metric"] == "read.iops" and abs(change["change"]) > 0.15]
    assert (rate["index"], rate["change"]) == (8, approx(40 / 60 - 1, abs=0.06))
