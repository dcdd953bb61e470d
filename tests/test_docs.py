import doctest
import re
import shutil

import pytest
from support import FIXTURES, PROJECT, cli, write

import fioscope


def test_the_python_examples():
    shutil.copytree(FIXTURES / "fio-3.33/averaged", "old")
    shutil.copytree(FIXTURES / "fio-3.33/text", "new")
    failed, attempted = doctest.testfile(str(PROJECT / "docs/python.md"), module_relative=False)
    assert failed == 0 and attempted > 10


def test_the_python_interface_warns_of_a_broken_file_and_raises_on_nothing():
    shutil.copytree(FIXTURES / "fio-3.33/averaged", "old")
    write("old/empty.json", "")
    with pytest.warns(fioscope.ReadWarning, match="empty.json: the file is empty"):
        results = fioscope.load("old")
    with pytest.raises(fioscope.FioscopeError, match="Nothing matches"):
        results.where(rw="trim")


def test_the_example_plan(lab):
    [plan] = re.findall(r"```toml\n(.*?)```", (PROJECT / "docs/plans.md").read_text(), re.DOTALL)
    lab.directory("a"), lab.directory("b")
    call = cli("run", "--plan", write("plan.toml", plan.replace("/mnt/", "")), "--dry-run", "--size", "8M")
    assert call.status == 0 and "Plan: 48 points in 3 rounds" in call.err


@pytest.mark.parametrize(
    "page", [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https:)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
