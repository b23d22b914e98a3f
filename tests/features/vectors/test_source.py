import gzip
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crftool.base.errors import InputError
from crftool.features.vectors import source
from crftool.features.vectors.source import VectorFile

from lexicon import DIMENSIONS, VECTORS, as_binary, as_text

TEXT = as_text()
FILES = {
    "word2vec": TEXT,
    "fastText": TEXT.replace(b"\n", b" \n"),
    "GloVe": as_text(has_header=False),
    "binary": as_binary(),
    "binary without newlines": as_binary(ending=b""),
    "gzipped": gzip.compress(TEXT),
    "gzipped binary": gzip.compress(as_binary()),
    "from Notepad": b"\xef\xbb\xbf" + TEXT.replace(b"\n", b"\r\n"),
    "GloVe from Notepad": b"\xef\xbb\xbf" + as_text(has_header=False).replace(b"\n", b"\r\n"),
    "from PowerShell": TEXT.decode().replace("\n", "\r\n").encode("utf-16"),
    "tabs": TEXT.replace(b" ", b"\t"),
    "no last newline": TEXT[:-1],
    "blank lines": TEXT.replace(b"\n", b"\n\n"),
}


def read(content, encoding="utf-8", is_binary=None):
    batches = list(VectorFile(io.BufferedReader(io.BytesIO(content)), "file", encoding, is_binary))
    words = [word.decode() for batch in batches for word in batch.words]
    return words, np.concatenate([batch.vectors for batch in batches])


@pytest.mark.parametrize("block_bytes", [333, source.BLOCK_BYTES])
@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_vectors(name, block_bytes, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", block_bytes)
    words, vectors = read(FILES[name])
    assert words == list(VECTORS)
    assert (vectors == np.array(list(VECTORS.values()))).all()


@given(
    st.lists(st.floats(width=32, allow_nan=False, allow_infinity=False), min_size=2, max_size=4),
    st.sampled_from(["{!r}", "{:.4f}", "{:+.18e}", "{:.5G}", "{:.60f}"]),
)
def test_numbers_are_read_as_python_reads_them(either_way, numbers, form):
    texts = [form.format(number) for number in numbers]
    _, vectors = read(f"word {' '.join(texts)}".encode())
    np.testing.assert_array_max_ulp(vectors[0], np.array(list(map(float, texts)), np.float32))


def test_a_word_may_be_a_number_or_hold_spaces():
    words, vectors = read("1999 1 2\n. . . 3 4\nat\u00a0home .5 6.\n".encode())
    assert words == ["1999", ". . .", "at\u00a0home"]
    assert vectors.tolist() == [[1, 2], [3, 4], [0.5, 6]]


def test_words_are_taken_in_the_encoding_that_is_named():
    assert read(TEXT.decode().encode("latin-1"), "latin-1")[0] == list(VECTORS)


def test_a_binary_file_that_looks_like_text_can_be_named_as_binary():
    content = b"1 1\nword 1234"
    assert read(content)[1] == 1234
    assert read(content, is_binary=True)[1] == np.frombuffer(b"1234", "<f4")


@pytest.mark.parametrize("block_bytes", [333, source.BLOCK_BYTES])
@pytest.mark.parametrize("line", [2, 400])
@pytest.mark.parametrize(
    ("last", "cause"),
    [
        ("", f"expected {DIMENSIONS} numbers, found {DIMENSIONS - 1}"),
        ("1 2", f"expected {DIMENSIONS} numbers, found {DIMENSIONS + 1}"),
        *(
            (x, f"'{x}' is not a finite number")
            for x in ["nan", "-inf", "1e39", "0,5", "1-2", "1e", "-", "1_0"]
        ),
    ],
)
def test_a_faulty_line_is_refused_by_its_number(last, cause, line, block_bytes, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", block_bytes)
    lines = TEXT.split(b"\n")
    lines[line - 1] = b"word" + b" 1" * (DIMENSIONS - 1) + b" " + last.encode()
    with pytest.raises(InputError, match=f"^file:{line}: {cause}"):
        read(b"\n".join(lines))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "file:1: expected a word"),
        (b"The DT B-NP\n", "file:1: expected a word"),
        (b"0 5\n", "holds no vectors"),
        (TEXT[: TEXT.rindex(b"\n", 0, -1)], "file:1: promises 600 words, and 599 follow"),
        (as_binary()[:-9], "file:601: this word has no whole vector"),
        (as_binary(VECTORS | {"odd": [np.nan] * DIMENSIONS}), "file:602: the vector of 'odd' is not finite"),
        (gzip.compress(TEXT)[:-50], "cut short"),
        (b"PK\3\4glove.6B.50d.txt", "ZIP archive"),
        ((793712314).to_bytes(4, "little") + bytes(60), "fastText model"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_faults_are_named(content, message):
    with pytest.raises(InputError, match=message):
        read(content)
