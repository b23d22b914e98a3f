import contextlib
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crftool.base.errors import CrftoolError
from crftool.corpus.open_file import Expectation, Purpose
from crftool.corpus.reader import read_batches
from crftool.corpus.reading import Reading
from crftool.corpus.text import decoding

AS_ROWS = {"input_format": "columns", "comments": "none"}


def read(tmp_path, content, form, name="corpus"):
    (tmp_path / name).write_bytes(content)
    sentences, lines = [], []
    for batch in read_batches([str(tmp_path / name)], form, Expectation(Purpose.SCORE)):
        rows = list(zip(*(column.texts() for column in batch.columns), strict=True))
        sentences += [rows[batch.offsets[s] : batch.offsets[s + 1]] for s in range(len(batch))]
        lines += batch.places.lines.tolist()
    return sentences, lines


CELLS = st.text("ab#\u00e9\u3000\u00a0\u0085\u2028\x0b\x1c", min_size=1, max_size=10)
CORPORA = st.lists(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=4), max_size=4)


@settings(max_examples=200)
@given(
    CORPORA,
    st.randoms(use_true_random=False),
    st.sampled_from([1, 3, 7, 1 << 20]),
    st.sampled_from([None, "\t", ";"]),
)
def test_rows_survive_any_spacing_line_ends_and_block_size(
    tmp_path, monkeypatch, corpus, random, block, separator
):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", block)
    lines, numbers = [], []
    for sentence in corpus:
        for row in sentence:
            lines.append(
                random.choice(["", " "]) + (separator or random.choice([" ", "\t ", "  "])).join(row)
            )
            numbers.append(len(lines))
        lines += random.choices(["", " \t", separator or ""], k=random.randint(1, 2))
    content = "".join(line + random.choice(["\n", "\r\n", "\r "]) for line in lines)
    assert read(tmp_path, content.encode(), Reading(separator=separator, **AS_ROWS)) == (corpus, numbers)


def test_a_word_that_is_its_own_tag_is_no_header_under_a_title(tmp_path):
    content = b"It PRP\ncosts VBZ\n# #\n5 CD\n\n" + b"It PRP\nworks VBZ\n\n" * 4
    sentences, _ = read(tmp_path, content, Reading())
    assert sentences[0][2] == ("#", "#")


PIECES = [
    b"a",
    b"1",
    b"1-2",
    b"#",
    b" ",
    b"\t",
    b",",
    b'"',
    b"\n",
    b"\r",
    b"\0",
    b"\xff",
    b"\xfe",
    b"\t_" * 9,
]


@settings(max_examples=400)
@given(
    st.lists(st.sampled_from(PIECES), max_size=25).map(b"".join),
    st.sampled_from([None, "\t", ","]),
    st.sampled_from(["f", "f.conllu", "f.gz"]),
)
def test_any_bytes_give_every_row_or_a_refusal(tmp_path, content, separator, name):
    with contextlib.suppress(CrftoolError):
        sentences, lines = read(
            tmp_path, content, Reading(separator=separator, **({} if "conllu" in name else AS_ROWS)), name
        )
        assert sum(map(len, sentences)) == len(lines)
        if separator is None and name == "f" and not content.startswith((b"\xff\xfe", b"\xfe\xff")):
            assert len(lines) == sum(bool(line.strip(b" \t")) for line in re.split(rb"\r\n|\r|\n", content))


def test_csv_quotes_are_resolved_and_cells_keep_their_inner_spaces(tmp_path):
    sentences, _ = read(tmp_path, b'",",O\n"""",O\n New York ,B\n ,S\n', Reading(separator=","))
    assert sentences == [[(",", "O"), ('"', "O"), ("New York", "B"), (" ", "S")]]


def test_an_error_in_a_later_block_has_its_own_line(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 16)
    for bad in (b"a\n", b"\xff b\n", b"\0 b\n"):
        with pytest.raises(CrftoolError, match=":41:"):
            read(tmp_path, b"a b\n\n" * 20 + bad, Reading())
