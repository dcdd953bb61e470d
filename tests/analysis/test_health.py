"""From what smartctl, nvme-cli and hwmon say, through a manifest, to what is found. The reports are made by hand."""

import json
import os
import random
from pathlib import Path

import pytest
from support import SHARED, cli, document, needs_shared, write_program

from fioscope.analysis.explain import explain
from fioscope.analysis.verdict import health_checks
from fioscope.bench.system.access import Output
from fioscope.bench.system.block_device import BlockDevice
from fioscope.bench.system.health.smart import read_smart
from fioscope.model.finding import ExplainOptions
from fioscope.model.point import Point
from fioscope.model.run import Run
from fioscope.model.storage.drive import Drive, Link
from fioscope.readers.results.records import record_of, stored, with_later_health

NAMES = {
    5: "Reallocated_Sector_Ct", 10: "Spin_Retry_Count", 187: "Reported_Uncorrect", 190: "Airflow_Temperature_Cel",
    197: "Current_Pending_Sector", 198: "Offline_Uncorrectable", 199: "UDMA_CRC_Error_Count", 1: "Raw_Read_Error_Rate",
}  # fmt: skip
BRIEF = ("--rw", "randread", "--iodepth", "1", "--runtime", "200ms", "--ramp", "0")


def row(number, raw=0, name=None, failed="", is_vital=True, shown=None):
    return {
        "id": number, "name": name or NAMES[number], "value": 100, "when_failed": failed,
        "flags": {"prefailure": is_vital}, "raw": {"value": raw, "string": shown or str(raw)},
    }  # fmt: skip


def ata(*rows, passed=True, **more):
    return {"smart_status": {"passed": passed}, "ata_smart_attributes": {"table": list(rows)}, **more}


def nvme(critical_warning=0, **log):
    log = {"critical_warning": critical_warning, "media_errors": 0, "warning_temp_time": 0, **log}
    return {"smart_status": {"passed": not critical_warning}, "nvme_smart_health_information_log": log}


def scsi(passed=True, **more):
    return {"smart_status": {"passed": passed}, **more}


def refusal(words):
    return {"smartctl": {"messages": [{"string": words, "severity": "error"}], "exit_status": 2}}


def self_tests(*values):
    return {"ata_smart_self_test_log": {"standard": {"table": [{"status": {"value": value}} for value in values]}}}


class Machine:
    def __init__(self, programs, files):
        self.programs, self.files = programs, files

    def run(self, command):
        said = self.programs.get(command[0])
        return None if said is None else Output(8, said if isinstance(said, str) else json.dumps(said))

    def read(self, path):
        return self.files.get(path)

    def names(self, folder):
        return sorted({path[len(folder) + 1 :].split("/")[0] for path in self.files if path.startswith(f"{folder}/")})

    def status(self, path):
        return None


def drive(*readings, name="sda", files=None, **facts):
    """After one reading or two. Each is smartctl's report, or a pair with nvme-cli's."""
    files = {f"/sys/{name}/{path}": text for path, text in (files or {}).items()}
    pairs = (each if isinstance(each, tuple) else (each, None) for each in readings)
    first, *later = (
        read_smart(BlockDevice(Machine({"smartctl": report, "nvme": log}, files), f"/sys/{name}")).added_to(
            Drive(device=f"/dev/{name}", link=Link("SATA"), **facts)
        )
        for report, log in pairs
    )
    return with_later_health(stored(Drive, json.loads(json.dumps(record_of(first)))), later, was_running=True)


def point(*drives, source="run", **facts):
    run = Run(source, drive=drives[0], drives=drives, facts={"kind": "device", **facts})
    return Point(source, "label", source, {}, {}, status="failed", run=run)


def found(*drives, **facts):
    return explain([point(*drives, **facts)], [], ExplainOptions())


@pytest.mark.parametrize(
    ("readings", "state", "words"),
    [
        ([ata(row(5, 1800, failed="now"), passed=False)], "failing", "1,800 reallocated sectors"),
        ([ata(passed=False)], "failing", "status is FAILED"),
        ([ata(row(1, failed="now"))], "failing", "past its limit"),
        ([ata(**self_tests(0x79, 0))], "failing", "self-test failed"),
        ([ata(), ata(passed=False)], "failing", "FAILED"),
        ([ata(passed=False), refusal("Smartctl open device: /dev/sda failed: No such device")], "failing", "FAILED"),
        ([nvme(1)], "failing", "spare blocks"),
        ([nvme(4)], "failing", "reliable"),
        ([nvme(8 | 2)], "failing", "read-only"),
        ([nvme(16)], "failing", "power-loss protection"),
        ([(None, {"critical_warning": 4})], "failing", "reliable"),
        ([scsi(False, scsi_grown_defect_list=2000)], "failing", "2,000 reallocated"),
        ([scsi(scsi_self_test_0={"result": {"value": 7}})], "failing", "self-test"),
        ([ata(row(5, 1))], "warning", "1 reallocated sector."),
        ([ata(row(197, 8), row(198, 8))], "warning", ": 8 unreadable (pending) sectors."),
        ([ata(row(187, 3))], "warning", "3 uncorrected"),
        ([ata(row(1, failed="past"))], "warning", "once past"),
        ([ata(row(5, 8)), ata(row(5, 24))], "warning", "24 reallocated sectors, 16 new in this run"),
        ([ata(row(199, 500)), ata(row(199, 512))], "warning", "12 CRC errors during this run. Check its cable"),
        ([ata(rotation_rate=7200, temperature={"current": 61})], "warning", "61 °C"),
        ([nvme(2)], "warning", "temperature"),
        ([nvme(percentage_used=104)], "warning", "104 %"),
        ([nvme(media_errors=7)], "warning", "7 uncorrected"),
        ([nvme(warning_temp_time=5), nvme(warning_temp_time=7)], "warning", "2 minutes above its temperature limit"),
        (
            [(nvme(), {"critical_warning": 0, "thm_temp1_trans_count": count}) for count in (40, "43")],
            "warning",
            "thermal throttling 3 times during this run",
        ),
        ([scsi(scsi_error_counter_log={"read": {"total_uncorrected_errors": 2}})], "warning", "2 uncorrected"),
        ([{"smart_status": {"passed": False, "scsi": {"asc": 11, "ascq": 1}}}], "warning", "temperature"),
    ],
)
def test_a_drive_in_trouble_is_named_with_the_reason_though_no_point_is_sound(readings, state, words):
    [finding] = found(drive(*readings, name="nvme0n1" if isinstance(readings[0], tuple) else "sda"))
    assert (finding.kind, finding.evidence["state"]) == ("health", state)
    assert words in finding.message and len(finding.message) < 160


@pytest.mark.parametrize(
    "readings",
    [
        [ata(row(1, 214_000_000), row(5), row(197), row(199, 500))] * 2,
        [ata(row(5, 8589934592000, shown="0 (2000 0)"))],
        [ata(row(198, 9000, "Host_Reads_GiB"), row(199, size, "Host_Writes_GiB")) for size in (10, 20)],
        [ata(row(197, 1, "Current_Pending_ECC_Cnt"))],
        [ata(row(190, 35, failed="past", is_vital=False))],
        [ata(**self_tests(0, 0x79))],
        [ata(**self_tests(0x29))],
        [ata(**self_tests(0xF9))],
        [ata(model_family="Western Digital Red (CMR)")],
        [nvme(percentage_used=60, warning_temp_time=90, num_err_log_entries=4000) | {"temperature": {"current": 65}}],
        [nvme(), nvme(unsafe_shutdowns=70)],
        [scsi(scsi_grown_defect_list=0, scsi_error_counter_log={"read": {"total_errors_corrected": 300_000_000}})],
    ],
)
def test_numbers_that_only_look_alarming_give_no_finding(readings):
    assert found(drive(*readings)) == []


@pytest.mark.parametrize(
    ("report", "words"),
    [
        (None, "install smartmontools"),
        ("=======> UNRECOGNIZED OPTION: json", "7.0"),
        (refusal("Smartctl open device: /dev/sda failed: Permission denied"), "root"),
        (refusal("/dev/sda: Unknown USB bridge [0x46f4:0x0001 (0x000)]"), "-d sat"),
        (
            refusal("open device: /dev/sda failed: DELL or MegaRaid controller, please try adding '-d megaraid,N'"),
            "RAID",
        ),
        (refusal("Smartctl open device: /dev/sda failed: No such device"), "not under /dev"),
        ({"smart_support": {"available": True, "enabled": False}}, "-s on"),
        ({"smart_support": {"available": False}}, "no SMART data"),
    ],
)
def test_what_could_not_be_read_is_said_with_the_way_to_get_it_but_not_of_a_virtual_disk(report, words):
    [finding] = found(drive(report))
    assert finding.kind == "health-unknown" and words in finding.message
    for virtual in ({"name": "loop3"}, {"name": "vda"}, {"model": "Amazon Elastic Block Store"}):
        assert found(drive(report, **virtual)) == []


@pytest.mark.parametrize("folder", ["device/hwmon2", "device/hwmon/hwmon2", "device/nvme3/hwmon2"])
def test_without_root_the_kernel_s_sensor_tells_of_heat(folder):
    def kinds(degrees):
        files = {f"{folder}/temp1_input": f"{degrees}850", f"{folder}/temp1_max": "69850"}
        return {each.kind: each.message for each in found(drive(refusal("Permission denied"), files=files))}

    assert list(kinds(49)) == ["health-unknown"]
    assert "72 °C" in kinds(71)["health"] and "health-unknown" in kinds(71)


def test_the_failing_member_of_an_array_is_named_first():
    members = [drive(report, name=f"sd{letter}") for letter, report in zip("abc", [ata(), ata(row(5, 2)), nvme(4)])]  # noqa: B905
    assert [each.message.split()[1] for each in found(*members)] == ["/dev/sdc", "/dev/sdb"]


def test_drives_that_could_not_be_read_share_one_finding():
    [finding] = found(*(drive(refusal("Permission denied"), name=f"sd{letter}") for letter in "abc"))
    assert "3 drives" in finding.message and finding.evidence["devices"] == ["/dev/sda", "/dev/sdb", "/dev/sdc"]


def test_among_labels_the_failing_drive_comes_before_one_with_warning_signs():
    runs = [point(drive(report), source=name)._replace(label=name) for name, report in (("a", nvme(2)), ("b", nvme(4)))]
    assert [each.label for each in explain(runs, [], ExplainOptions())] == ["b", "a"]


@pytest.mark.parametrize(
    ("report", "usual", "strict"),
    [(nvme(), [], []), (None, [], []), (nvme(media_errors=1), [], ["undecided"]), (nvme(4), ["fail"], ["fail"])],
)
def test_what_health_does_to_a_verdict(report, usual, strict):
    points = [point(drive(report))]
    assert [[check.result for check in health_checks(points, each)] for each in (False, True)] == [usual, strict]


def test_a_drive_in_many_runs_is_told_of_once_at_its_worst():
    reports = [ata(row(5, 2)), ata(row(5, 900), passed=False), refusal("Permission denied")]
    runs = [point(drive(report, serial="S1"), source=str(number)) for number, report in enumerate(reports)]
    [finding] = explain(runs, [], ExplainOptions())
    assert finding.evidence["reallocated"] == 900


def test_what_rose_while_a_run_lay_interrupted_is_not_blamed_on_it():
    before, resumed, after = (drive(ata(row(199, count)), serial="S1") for count in (10, 50, 53))
    renamed = [each._replace(device="/dev/sdq") for each in (resumed, after)]
    whole = with_later_health(with_later_health(before, renamed[:1], False), renamed[1:], True)
    assert whole.health.rises == {"crc_errors": 3}


def test_a_shingled_family_is_recorded():
    [finding] = found(drive(ata(model_family="Western Digital Red (SMR)")))
    assert (finding.kind, finding.evidence["certainty"]) == ("shingled", "recorded")


def test_an_older_folder_has_only_wear_and_temperature():
    old = Drive(model="Acme", link=Link("NVMe"))
    worn, unknown = found(old, device="/dev/nvme0n1", wear_before_percent=99, wear_after_percent=100)
    assert "100 %" in worn.message and "did not record" in unknown.message


def test_any_part_of_a_report_may_have_another_form():
    whole = ata(row(5, 3), row(190), **self_tests(0), **scsi(scsi_error_counter_log={"read": {}})) | nvme(4)
    whole |= refusal("x") | {"temperature": {"current": 30}, "model_name": "A", "rotation_rate": 0}
    chance = random.Random(1)

    def spoiled(value):
        if chance.random() < 0.1:
            return chance.choice([None, "x", -1, 1e400, [], {}, [[]], True])
        if isinstance(value, dict):
            return {key: spoiled(each) for key, each in value.items()}
        return list(map(spoiled, value)) if isinstance(value, list) else value

    for report in (spoiled(whole) for _ in range(300)):
        states = [each.evidence.get("state") for each in found(drive(report))]
        log = isinstance(report, dict) and report.get("nvme_smart_health_information_log")
        assert "failing" in states or not (isinstance(log, dict) and log.get("critical_warning") == 4)


@needs_shared
@pytest.mark.parametrize(
    ("name", "obstacle"),
    {"ssd": None, "hdd": None, "nvme": None, "scsi": "unsupported", "usb": "usb-bridge"}.items(),
)
def test_recorded_reports_of_sound_drives(name, obstacle):
    recorded = drive((SHARED / f"samples/kernel/smartctl-{name}.json").read_text())
    assert recorded.health.obstacle == obstacle
    assert "health" not in [each.kind for each in found(recorded)]


def with_smartctl(lab, before, after):
    script = f"cd {lab.folder}\n[ -e out/manifest.jsonl ] && echo '{json.dumps(after)}' "
    write_program("bin/smartctl", script + f"|| echo '{json.dumps(before)}'\nexit 8")
    return {**os.environ, "PATH": f"{lab.folder}/bin:{os.environ['PATH']}"}


def test_a_run_that_could_not_even_prepare_still_tells_of_its_drive(lab):
    backing = Path(lab.mount("tmpfs", "-t", "tmpfs", "-o", "size=12M", name="small")) / "image"
    with backing.open("wb") as stream:
        stream.truncate(100 * 2**20)
    target, environment = lab.mount(lab.ext4(lab.loop(backing))), with_smartctl(lab, nvme(), nvme(8))
    done = lab.run("run", target, *BRIEF, "--size", "32M", "-o", "out", env=environment)
    assert done.returncode == 1 and "[prepare]" in done.stderr
    for said in (done.stderr, cli("explain", "out").err):
        assert "made itself read-only" in " ".join(said.split())


@pytest.mark.parametrize("every_point_fails", [False, True])
def test_a_run_says_first_that_its_drive_is_failing(lab, every_point_fails):
    before, after = (ata(row(5, count), passed=False, serial_number="S3CR3T") for count in (1800, 1808))
    failing = ("--set", "verify=crc32c") if every_point_fails else ()
    environment = with_smartctl(lab, before, after)
    done = lab.run("run", lab.loop(), *BRIEF, *failing, "-o", "out", env=environment)
    assert done.returncode == every_point_fails, done.stderr
    words = "1,808 reallocated sectors, 8 new in this run"
    assert words in " ".join(done.stdout.split()), done.stderr
    assert "press Ctrl-C" in " ".join(done.stderr.split())
    checked = cli("check", "out", "--require", "read.iops > 0")
    assert checked.status == 1 and checked.out.splitlines()[1].startswith("FAIL  The drive is failing")
    first = document("explain", "out")["findings"][0]
    assert (first["kind"], first["evidence"]["state"], first["evidence"]["reallocated_rise"]) == (
        "health",
        "failing",
        8,
    )
    assert cli("report", "out", "--anonymous", "-o", "card.txt").status in (0, 1)
    card = " ".join(Path("card.txt").read_text().split())
    assert words in card and "S3CR3T" not in card
