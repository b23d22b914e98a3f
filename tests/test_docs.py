import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from crftool import settings
from crftool.learners.catalogue import LEARNERS
from crftool.models.types import TYPES

from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return "".join(re.findall(rf"(?s)```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8")))


def test_the_tutorials_commands_work(cli):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    finished = subprocess.run(
        ["bash", "-ec", blocks("tutorial.md", "sh")], env=os.environ | {"PATH": path}, capture_output=True
    )
    assert finished.returncode == 0, finished.stderr.decode()
    assert b"very\tRB\tB-ADJP\n" in finished.stdout
    assert Path("chunker2.crf").exists()


def test_the_python_examples_work(cli):
    exec(blocks("python.md", "python"), {})
    assert Path("chunker.crf").exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([\w./-]+)(?:#([\w-]+))?\)", page.read_text("utf-8")):
        target = page.parent / name
        assert target.exists()
        assert not anchor or re.search(rf"(?mi)^#+ {anchor.replace('-', '[ -]')}$", target.read_text("utf-8"))


def test_help_offers_every_learner_and_type():
    assert {*settings.LEARNERS} == {"auto", *LEARNERS}
    assert {*settings.TYPES} == {*TYPES}
