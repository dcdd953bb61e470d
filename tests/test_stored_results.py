"""What a released version has stored must open in every later one. These fixtures are never remade."""

from pytest import approx
from support import FIXTURES, cli, points, series

STORED = FIXTURES / "format-1"


def test_a_result_folder_of_format_1():
    found = points(STORED)
    assert [
        (point["label"], point["status"], point["params"]["iodepth"], point["params"]["price"]) for point in found
    ] == [
        ("ssd", "ok", 1, 99),
        ("ssd", "ok", 2, 99),
    ]
    assert [point["read"]["iops"] for point in found] == approx([200, 200], rel=0.02)  # the job's rate cap
    assert series(STORED, "--where", "iodepth=2", metric="iops")["whole_run"] == approx(200, rel=0.05)


def test_a_part_of_a_result_folder_still_has_its_manifest():
    assert [point["role"] for point in points(STORED / "ssd/001-fill", "--where", "role=prepare")] == ["prepare"]
    assert [point["label"] for point in points(STORED / "ssd/002-randread-4k-d1-j1/fio.json")] == ["ssd"]


def test_a_plan_of_format_1(lab):
    call = cli("run", lab.directory(), "--plan", STORED / "plan.toml", "--dry-run")
    assert call.status == 0 and call.out.count("rate_iops=200") == 2
