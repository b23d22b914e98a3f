"""Every release must open these files. Add a folder for a new format version; never change an old one."""

import json
from pathlib import Path

import pytest

from crftool.base.settings import TYPES
from crftool.model.files.header import VERSION

SAVED = sorted(Path(__file__).with_name("saved_models").glob("*/*.crf"))


@pytest.mark.parametrize("path", SAVED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_models_of_every_released_format_give_their_labels(cli, either_way, path):
    expected = path.with_suffix(".out").read_text()
    assert cli.ok("tag", "-m", path, path.with_name("input.txt")).text == expected
    assert json.loads(cli.ok("inspect", "--json", path).out)["type"] == path.stem.split("-")[0]


def test_the_current_format_has_a_saved_model_of_each_type():
    assert {path.stem for path in SAVED if path.parent.name == f"v{VERSION}"} >= set(TYPES)


def test_a_saved_model_of_nested_spans_gives_both_layers(cli):
    path = next(path for path in SAVED if path.stem == "crf-nested")
    lines = cli.ok("tag", "-m", path, path.with_name("input.txt"), "--format", "jsonl").text.splitlines()
    found = [[x["start"], x["end"], x["type"]] for line in lines for x in json.loads(line)["chunks"]]
    assert found == json.loads(path.with_suffix(".json").read_text())
