"""--types and --rename together with other options."""

import json

import pytest

import crftool

from support import scores, write

MERGE = "--rename", "CITY=LOC,COUNTRY=LOC"


@pytest.fixture
def places(cli):
    write("train", "Ann B-PER\nsaw O\nRome B-CITY\nItaly B-COUNTRY\n. O\n\n" * 25)
    cli.ok("learn", "-c", "train", "-m", "fine.crf")
    cli.ok("learn", "-c", "train", "-m", "merged.crf", *MERGE)


@pytest.mark.parametrize("options", [MERGE, ("--types", "PER"), ("--types", "PERR")], ids=str)
def test_init_cannot_change_the_models_types(cli, places, options):
    assert "cannot change the types" in cli.refused("learn", "-c", "train", "--init", "fine.crf", *options)


def test_init_may_fit_a_corpus_to_the_models_types(cli, places):
    write("more", "Oslo B-TOWN\nis O\n\nRome B-CITY\n. O\n")
    cli.ok("learn", "-c", "more", "--init", "merged.crf", "--rename", "TOWN=LOC")
    assert sorted(crftool.load("model.crf").labels) == ["B-LOC", "B-PER", "O"]


def test_models_are_compared_on_the_same_gold_labels(cli, places):
    models = "-m", "fine.crf", "-m", "merged.crf", "train"
    assert "give eval the options" in cli.refused("eval", *models)
    assert scores(cli, *models, *MERGE)["differing"] == 0


def test_types_are_not_merged_where_neighbours_would_fuse(cli):
    write("train", "Ann I-PER\nsaw O\nRome I-CITY\nItaly I-COUNTRY\n. O\n\n" * 25)
    cli.ok("learn", "-c", "train")
    assert "give --rename to learn" in cli.refused("tag", "train", *MERGE)
    tagged = cli.ok("tag", "train", "--rename", "CITY=LOC", "--format", "jsonl").text.splitlines()
    assert [chunk["type"] for chunk in json.loads(tagged[0])["chunks"]] == ["PER", "LOC", "COUNTRY"]


@pytest.mark.parametrize("pairs", ["CITY=COUNTRY,COUNTRY=NATION", "CITY=COUNTRY,COUNTRY=CITY"])
def test_a_new_name_is_not_renamed_again(cli, places, pairs):
    assert "both a new and an old name" in cli.refused("learn", "-c", "train", "--rename", pairs)


def test_renamed_labels_are_not_mixed_with_numbers(cli):
    write("train", "Ann 2\nsaw 0\nRome 1\n\n" * 25)
    cli.ok("learn", "-c", "train", "--label-names", "O,B-CITY,B-PER", "--rename", "CITY=LOC")
    assert cli.ok("tag", "train").text.split()[2:9:3] == ["B-PER", "O", "B-LOC"]
