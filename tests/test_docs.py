import io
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
from crftool.sample import sample_path

from support import ROOT, write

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


def recipe(title):
    """Run the commands under a heading of the recipes, on small files of the names that they use."""
    records = sample_path("entities").read_text().splitlines(keepends=True)
    write("labelled.jsonl", "".join(records[:40])), write("test.jsonl", "".join(records[40:]))
    write("raw.txt", "".join(json.loads(record)["text"] + "\n" for record in records[40:]))
    fields = "<author>{}, A.</author> <title>Fjords of the {}.</title> <place>{},</place> <date>199{}.</date>"
    items = [fields.format(*x) for x in [("Ito", "south", "Lima", 1), ("Lind", "east", "Rome", 2)] * 3]
    write("references.xml", f"<dataset>{''.join(f'<sequence>{x}</sequence>' for x in items)}</dataset>")
    for name in ("train.conllu", "test.conllu"):
        write(name, "1\tCats\t_\tNOUN\t_\tNumber=Plur\t2\t_\t_\t_\n2\tnap\t_\tVERB\t_\t_\t0\t_\t_\t_\n\n" * 3)
    write("spaced.txt", "我们 去 北京\n北京 很 大 了\n他们 去 了 上海 了\n" * 3)
    section = (ROOT / "docs/recipes.md").read_text("utf-8").split(f"## {title}\n")[1]
    commands = re.search(r"(?s)```sh\n(.*?)```", section)[1]
    return bash(re.sub(r"google-bert/\S+", os.environ.get("CRFTOOL_TEST_ENCODER", ""), commands)).decode()


@pytest.mark.skipif("CRFTOOL_TEST_ENCODER" not in os.environ, reason="it needs the name of a real encoder")
def test_the_recipe_for_few_labels(cli):
    assert float(recipe("Few labels").split()[-1]) > 50


def test_the_recipe_for_de_identification(cli):
    assert "exposed" in recipe("De-identification")
    assert "[PER]" in Path("redacted.txt").read_text()


def test_the_recipe_for_citations(cli):
    spans = json.loads(recipe("Citations and addresses"))["spans"]
    assert [span["text"] for span in spans] == ["Rowe, A.", "Fjords of the north.", "Oslo,", "1999."]


def test_the_recipe_for_morphology(cli):
    recipe("Morphology")
    assert Path("tagged.conllu").read_text() == Path("test.conllu").read_text()


def test_the_recipe_for_segmentation(cli):
    assert recipe("Segmentation") == "我们 去 北京\n"


def test_the_recipe_for_serving(cli):
    recipe("Serving")
    exec(blocks("recipes.md", "python"), names := {})
    text = b"Ferries leave Bergen."
    (body,) = names["application"]({"wsgi.input": io.BytesIO(text), "CONTENT_LENGTH": len(text)}, print)
    assert [span["text"] for span in json.loads(body)] == ["Bergen"]


def test_the_readmes_first_example_finds_the_spans_that_it_shows(cli):
    readme = (ROOT / "README.md").read_text("utf-8")
    commands = re.search(r"pip install -q \. && (.*)", readme)[1].replace("crftool/", f"{ROOT}/crftool/")
    shown, printed = (
        json.loads(text) for text in (re.search(r"(?s)```json\n(.*?)```", readme)[1], bash(commands))
    )
    for span in printed["spans"]:
        span["probability"] = pytest.approx(span["probability"], abs=0.01)
    assert shown == printed


def test_the_readmes_example_of_columns_works(cli):
    assert "\tB-NP\n" in bash(re.findall(r"(?s)```sh\n(.*?)```", PAGES[0].read_text("utf-8"))[-1]).decode()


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
