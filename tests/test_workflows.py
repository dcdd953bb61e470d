"""The workflows of docs/ci.md, run by a shell as their servers would, with stand-ins for the installers and `gh`."""

import os
import shlex
import subprocess
from pathlib import Path
from xml.dom import minidom

import pytest
import yaml
from documented import blocks
from lab import COMMAND, need
from support import PROJECT, job, write, write_program, write_report

GITHUB, GITLAB = map(yaml.safe_load, blocks((PROJECT / "docs/ci.md").read_text(), "yaml"))
NIGHTS = 10
CASES = [(None, "undecided"), (1000, "pass"), (700, "fail")]
pytestmark = pytest.mark.full


def machine(iops):
    """Without `iops`, it is the first night and fio really runs. With them, the run and its history are made up."""
    need("bash")
    for name in ("sudo", "apt-get", "pip", "pipx"):
        write_program(f"bin/{name}", "")
    write_program("bin/gh", 'for last; do :; done; cp "$last" comment.md')
    made_up = '[ "$1" = run ] && { for last; do :; done; exec cp -r made-up "$last"; }\n' * bool(iops)
    write_program("bin/fioscope", f'{made_up}exec {shlex.join(map(str, COMMAND))} "$@"')
    write("storage.toml", 'size = "8M"\n[[steps]]\nrw = "randread"\nruntime = "200ms"\n')
    if iops:
        for number in range(NIGHTS):
            write_report(f"history/{number}/out.json", job(iops=1000 + number % 3), timestamp=10**9 + number * 86400)
        write_report("made-up/out.json", job(iops=iops), timestamp=10**9 + NIGHTS * 86400)
    else:
        need("fio")
    names = ("GITHUB_SHA", "GITHUB_RUN_ID", "GITHUB_HEAD_REF", "CI_COMMIT_SHA", "CI_JOB_ID", "FIOSCOPE")
    places = {"PATH": f"{Path('bin').resolve()}:{os.environ['PATH']}", "RUNNER_TEMP": str(Path.cwd())}
    return {**os.environ, **dict.fromkeys(names, "4711"), **places, "GITHUB_STEP_SUMMARY": "summary.md"}


def shell(script, environment):
    return subprocess.run(["bash", "-ec", script], env=environment, stdin=subprocess.DEVNULL, timeout=240).returncode


@pytest.mark.parametrize(("iops", "result"), CASES)
def test_github(iops, result):
    environment = machine(iops)
    steps = [step for step in GITHUB["jobs"]["storage"]["steps"] if "run" in step]
    failed = [step["name"] for step in steps if shell(step["run"], environment)]
    assert failed == ["Check"] * (result == "fail")
    assert all(Path(name).read_text().startswith(f"**Result: {result}.**") for name in ("summary.md", "comment.md"))
    assert len(os.listdir("history")) == 1 + NIGHTS * bool(iops)


@pytest.mark.parametrize(("iops", "result"), CASES)
def test_gitlab(iops, result):
    storage = GITLAB["storage"]
    status = shell("\n".join([*storage["before_script"], *storage["script"]]), machine(iops))
    assert status == {"pass": 0, "fail": 1, "undecided": storage["allow_failure"]["exit_codes"]}[result]
    report = minidom.parse(storage["artifacts"]["reports"]["junit"])
    found = [bool(report.getElementsByTagName(name)) for name in ("failure", "error")]
    assert found == [result == "fail", result == "undecided"]
