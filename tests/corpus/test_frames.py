"""Parquet files, DataFrames, Arrow's tables and Hugging Face's datasets."""

import json
import sys

import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

import crftool
from crftool.api.sources import sources_of
from crftool.corpus import frame
from crftool.corpus.formats import parquet as parquet_format
from crftool.corpus.whole import read_corpus

from corpora import CLEAN, RECORDS, SENTENCES, entities, rows_in
from support import scores, write

NAMES = ["O", *sorted({label for rows in SENTENCES for _, label in rows} - {"O"})]
WORDS, TAGS = ([[row[k] for row in rows] for rows in SENTENCES] for k in (0, 1))
NUMBERS = [list(map(NAMES.index, tags)) for tags in TAGS]
SPANS = [[dict(zip(("start", "end", "label"), x, strict=True)) for x in each["label"]] for each in RECORDS]
TOKEN_ROWS = [(k, word, tag) for k, rows in enumerate(SENTENCES) for word, tag in rows]
GAPPED = [row for rows in SENTENCES for row in [*rows, (None, None)]]
TABLES = {
    "lists": {"id": list(range(len(WORDS))), "tokens": WORDS, "ner_tags": TAGS},
    "spans": {"text": [each["text"] for each in RECORDS], "entities": SPANS},
    "cells": {"sentence": list(map(" ".join, WORDS)), "labels": list(map(" ".join, TAGS))},
    "tokens": dict(
        zip(("sentence_id", "word", "tag"), map(list, zip(*TOKEN_ROWS, strict=True)), strict=True)
    ),
    "gaps": dict(zip(("word", "tag"), map(list, zip(*GAPPED, strict=True)), strict=True)),
}


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    for module in (frame, parquet_format):
        monkeypatch.setattr(module, "BATCH_ROWS", 5)


def with_class_names(columns, feature):
    features = {"info": {"features": {"ner_tags": feature}}}
    return pa.table(columns).replace_schema_metadata({"huggingface": json.dumps(features)})


@pytest.mark.parametrize("kind", TABLES)
@pytest.mark.parametrize("make", [pd.DataFrame, pa.table, lambda x: pa.table(x).to_pandas()], ids=range(3))
def test_a_table_is_learned_from_and_scored(kind, make):
    table = make(TABLES[kind])
    tagger = crftool.train(table, l2=0.01)
    assert tagger.evaluate(table).overall == tagger.evaluate(CLEAN).overall == crftool.Counts(25, 25, 25)
    assert len(read_corpus(sources_of([table, table]))) == 2 * len(SENTENCES)
    assert not crftool.suggest(tagger, table, skip=table)


@pytest.mark.parametrize("kind", TABLES)
def test_parquet_is_written_back_with_its_other_columns(cli, kind):
    parquet.write_table(pa.table(TABLES[kind]), "f")
    assert entities("f") == entities(CLEAN)
    cli.ok("learn", "-c", "f", "--l2", "0.01")
    cli.ok("tag", "f", "-o", "out.parquet")
    written = parquet.read_table("out.parquet").to_pydict()
    labels = list(TABLES[kind].values())[-1]
    assert written.pop("prediction", labels) == labels and written == TABLES[kind]


def test_a_tagged_table_loses_prodigys_answers(cli, recogniser):
    table = {"text": TABLES["spans"]["text"], "spans": SPANS, "answer": ["accept"] * len(SPANS)}
    parquet.write_table(pa.table(table), "f.parquet")
    cli.ok("tag", "-m", recogniser, "f.parquet", "-o", "out.parquet")
    assert parquet.read_table("out.parquet").to_pydict() == table | {"answer": [None] * len(SPANS)}


def test_a_table_may_be_the_labelled_corpus_of_a_distillation(recogniser):
    pool = [{"text": f"Ferries leave {town}."} for town in ("Oslo", "Kiel")]
    student = crftool.distill(recogniser, pool, corpus=pd.DataFrame(TABLES["lists"]), augment=0).tagger
    assert student.training["sentences"] == len(SENTENCES) + 1


def test_texts_alone_get_a_column_of_spans(cli, recogniser):
    parquet.write_table(pa.table({"text": TABLES["spans"]["text"]}), "f.parquet")
    cli.ok("tag", "-m", recogniser, "f.parquet", "-o", "out.parquet")
    assert scores(cli, "-m", recogniser, "out.parquet", "--trust-predictions")["correct"] == 25
    assert "Bergen" not in cli.ok("tag", "-m", recogniser, "--redact", "f.parquet").text


@pytest.mark.parametrize("feature", [{"feature": {"names": NAMES}}, [{"names": NAMES}]], ids=range(2))
def test_class_labels_give_their_names_and_take_numbers_back(cli, recogniser, feature):
    parquet.write_table(with_class_names({"tokens": WORDS, "ner_tags": NUMBERS}, feature), "f.parquet")
    assert rows_in("f.parquet") == SENTENCES
    cli.ok("tag", "-m", recogniser, "f.parquet", "-o", "out.parquet")
    assert parquet.read_table("out.parquet")["ner_tags"].to_pylist() == NUMBERS
    assert rows_in("out.parquet") == SENTENCES


def test_a_hugging_face_dataset():
    datasets = pytest.importorskip("datasets")
    features = {"tokens": [datasets.Value("string")], "ner_tags": [datasets.ClassLabel(names=NAMES)]}
    numbers = [[-1, *NUMBERS[0][1:]], *NUMBERS[1:]]
    dataset = datasets.Dataset.from_dict({"tokens": WORDS, "ner_tags": numbers}, datasets.Features(features))
    for given in (dataset, dataset.with_format("numpy"), dataset.to_iterable_dataset()):
        tagger = crftool.train(given, l2=0.01)
        assert sorted(tagger.labels) == sorted(NAMES) and tagger.evaluate(given).unknown == 1
    assert tagger.tag_batch(dataset["tokens"])[1:] == TAGS[1:]
    with pytest.raises(crftool.CrftoolError, match=r"give one, such as dataset\['train'\]"):
        crftool.train(datasets.DatasetDict(train=dataset))


def test_a_word_that_pandas_took_for_missing_is_refused():
    table = pd.DataFrame(TABLES["tokens"])
    table.loc[3, "word"] = None
    with pytest.raises(crftool.CrftoolError, match="keep_default_na=False"):
        crftool.train(table)


def test_a_table_is_not_taken_for_a_list_of_its_headings(recogniser):
    tagger, table = crftool.load(recogniser), pd.DataFrame(TABLES["spans"])
    for call in (tagger.tag, tagger.tag_batch, tagger.spans_batch, tagger.redact_batch):
        with pytest.raises(crftool.CrftoolError, match="give one column"):
            call(table)
    assert tagger.spans_batch(table["text"])[0][0].text == "Bergen"


def test_an_index_may_name_the_sentences():
    table = pd.DataFrame(TABLES["tokens"]).set_index("sentence_id")
    assert len(read_corpus(sources_of(table))) == len(SENTENCES)


def test_damage_and_a_missing_extra_are_named(cli, monkeypatch):
    assert "damaged" in cli.refused("learn", "-c", write("f.parquet", b"PAR1"))
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert "parquet extra" in cli.refused("learn", "-c", "f.parquet")
