"""What tagging holds, whatever it is given."""

import gc
import json
import mmap
import sys
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest

import crftool
from crftool.base import limits, mapped_file
from crftool.base.errors import InputError
from crftool.corpus.sentences import Sentences
from crftool.corpus.text import memo
from crftool.features import feature_map
from crftool.model.files.archive import write_archive
from crftool.model.files.catalogue import load_model

from support import TEST, sentences_of, write

ROWS = [[("to", "O"), ("New", "B-LOC"), ("York", "I-LOC")], [("Oslo", "B-LOC"), ("is", "O")]] * 3
LISTS = 'U0:%Phrase[0,0,"towns"]\nU1:%in[0,0,"towns"]\nU2:%Lookup[0,0,"towns"]\nB'


def bytes_kept_by(action):
    tracemalloc.start()
    try:
        action()
        # What Python itself holds on to varies by tens of kilobytes from run to run.
        gc.collect()
        (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
        return tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()


def test_long_unseen_tokens_leave_a_bounded_number_of_bytes(cli, monkeypatch):
    monkeypatch.setattr("crftool.features.memo.WORD_BYTES", 200_000)
    monkeypatch.setattr("crftool.features.vectors.table.WORD_BYTES", 200_000)
    monkeypatch.setattr("crftool.tagging.summing.MOST_CELLS", 1 << 8)
    monkeypatch.setattr("crftool.tagging.summing.MOST_FLOATS", 1 << 14)
    vectors = write("words.vec", "to 1 0\nOslo 0 1\nis 1 1\n")
    tagger = crftool.train(ROWS, vectors=vectors)
    tagger.tag(["warm"]), tagger.tag(["up"])
    assert bytes_kept_by(lambda: all(tagger.tag([f"{k}{'x' * 10_000}"]) for k in range(300))) < 600_000


def test_unseen_characters_leave_a_bounded_number_of_bytes(monkeypatch):
    monkeypatch.setattr(memo, "CHARACTER_BYTES", 20_000)
    table = memo.translation_table(str.upper)
    text = "".join(map(chr, range(0x4E00, 0x9000)))
    assert bytes_kept_by(lambda: text.translate(table)) < 40_000
    assert f"{text}é".translate(table) == f"{text}É"


def owner_of(array):
    """The object whose memory the array uses."""
    while isinstance(array, np.ndarray) and array.base is not None:
        array = array.base
    return array.obj if isinstance(array, memoryview) else array


def test_word_tables_are_used_where_they_lie(cli, monkeypatch):
    write("towns", "Oslo\tNO\nNew York\tUS\n" + "".join(f"Town {k}\tUS\n" for k in range(50_000)))
    crftool.train(ROWS, LISTS, l2=0.1).save("model.crf")
    monkeypatch.setattr(mapped_file, "SMALL_BYTES", 0)
    model = load_model("model.crf")
    for index in model.features.template.tables["towns"].values():
        assert isinstance(owner_of(index.blocks.data), mmap.mmap)
    taggers = []

    def load_and_tag():
        taggers.append(crftool.load("model.crf"))
        assert taggers[-1].tag(["to", "TOWN", "49999"]) == ["O", "B-LOC", "I-LOC"]

    load_and_tag()
    assert bytes_kept_by(load_and_tag) < 1_500_000
    assert json.loads(cli.ok("inspect", "--json").out)["tables"] == {"towns": 50_002}


def test_tables_in_the_header_of_version_2_still_serve(cli):
    write("towns", "Oslo\tNO\nNew York\tUS\n")
    tagger = crftool.train(ROWS, LISTS)
    tagger.save("new")
    with zipfile.ZipFile("new") as archive:
        members = {name: archive.read(name) for name in archive.namelist() if not name.startswith("tables/")}
    header = json.loads(members["crftool.json"]) | {"version": 2}
    del header["template"]["normalises"], header["template"]["spellings"]
    header["template"]["tables"] = {"towns": {"Oslo": "NO", "New York": "US"}}
    members["crftool.json"] = json.dumps(header).encode()
    with Path("old").open("wb") as file:
        write_archive({name: np.frombuffer(data, np.uint8) for name, data in members.items()}, file)
    cli.ok("convert", "old", "converted")
    words = ["NEW", "YORK", "OSLO", "Oslo"]
    for name in ("old", "converted"):
        assert crftool.load(name).marginals(words) == tagger.marginals(words)


def test_a_sentence_of_raw_text_past_the_limit_is_refused(cli, recogniser, monkeypatch):
    monkeypatch.setattr(limits, "SENTENCE_ROWS", 50)
    long = "中" * 51
    message = cli.refused("tag", "--text", "-m", recogniser, write("raw", f"short\n{long}\n"))
    assert "raw:2: the sentence '中中" in message and "more than 50 tokens" in message
    tagger = crftool.load(recogniser)
    with pytest.raises(InputError, match=r"<rows>:2: .* more than 50 tokens"):
        tagger.spans_batch(["short", long])
    assert len(tagger.spans_batch([long[:50], long[:1], f"{long[:40]}。" * 9])) == 3


def test_a_long_batch_is_expanded_in_parts_to_the_same_effect(cli, monkeypatch):
    sentences = sentences_of(TEST.read_text()) * 4
    vectors = write("words.vec", "".join(f"{row[0]} {k} 1\n" for k, row in enumerate(sentences[0])))
    tagger = crftool.train(TEST, "U:%x[0,0]\nB:%x[0,1]", vectors=vectors, type="neural", iterations=1)

    def marginals():
        data = tagger._model.features.encode(Sentences.of(sentences))
        return [token for _, batch in tagger._decoder.batches(data) for token in batch.named_marginals()]

    whole = marginals()
    sizes, real = [], feature_map.Expansion
    monkeypatch.setattr(feature_map, "MANY_TOKENS", 200)
    monkeypatch.setattr(
        feature_map, "Expansion", lambda own, part: sizes.append(part.tokens) or real(own, part)
    )
    assert marginals() == whole
    assert max(sizes) < 300 < sum(sizes)
