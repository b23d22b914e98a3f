import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from crftool.base import settings
from crftool.learning.learners.catalogue import LEARNERS
from crftool.model.types.catalogue import TYPES

from support import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return "".join(re.findall(rf"(?s)```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8")))


def bash(commands):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    finished = subprocess.run(["bash", "-ec", commands], env=os.environ | {"PATH": path}, capture_output=True)
    assert finished.returncode == 0, finished.stderr.decode()
    return finished.stdout


def test_the_tutorials_commands_work(cli):
    printed = bash(blocks("tutorial.md", "sh")).decode()
    assert re.search(r"second.jsonl:1: .*\n +given B-PER.*, proposed B-LOC", printed)
    assert "second.crf - first.crf" in printed
    assert [span["text"] for span in json.loads(printed.splitlines()[-1])["spans"]] == [
        "Niels Bohr",
        "Lisbon",
    ]


def test_the_readmes_first_example_finds_the_spans_that_it_shows(cli):
    readme = (ROOT / "README.md").read_text("utf-8")
    commands = re.search(r"pip install -q \. && (.*)", readme)[1].replace("crftool/", f"{ROOT}/crftool/")
    shown, printed = (
        json.loads(text) for text in (re.search(r"(?s)```json\n(.*?)```", readme)[1], bash(commands))
    )
    for span in printed["spans"]:
        span["probability"] = pytest.approx(span["probability"], abs=0.01)
    assert shown == printed


@pytest.mark.parametrize(("page", "made"), [("python.md", "chunker.crf"), ("migrating.md", "more.crfsuite")])
def test_the_python_examples_work(cli, page, made):
    exec(blocks(page, "python"), {})
    assert Path(made).exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or re.search(rf"(?mi)^#+ {anchor.replace('-', '[ -]')}$", target.read_text("utf-8"))


def test_help_offers_every_learner_and_type():
    assert {*settings.LEARNERS, "pruned dual"} == {"auto", *LEARNERS}
    assert "pruned" in settings.LATTICES  # This is how that learner is asked for.
    assert {*settings.TYPES} == {*TYPES}
