"""Read, write, read: in every format, nothing is lost, and the labels that were written come back."""

import contextlib
import csv
import io
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crftool.base.errors import CrftoolError
from crftool.corpus.labels.chunks import Chunking
from crftool.corpus.labels.label_set import LabelSet
from crftool.corpus.open_file import Expectation, Purpose
from crftool.corpus.original import Tagging
from crftool.corpus.reader import Reader
from crftool.corpus.reading import Reading
from crftool.corpus.text import decoding
from crftool.corpus.text.column import Column

from support import CASES

LABELS = LabelSet.plain(["B-X", "B-Y", "I-X", "O"])
WORDS = ["a", "Bé", "7", "#", ",", ";", '"', "/", "=", "\\", "中", "🙂", "{", "[", "_"]
PHRASES = st.lists(
    st.tuples(st.sampled_from(WORDS), st.sampled_from("XYO"), st.booleans()), min_size=1, max_size=5
)
EXTRA = st.recursive(st.none() | st.integers() | st.text(max_size=3), st.lists, max_leaves=3)


def rows_of(phrases):
    """Each sentence opens with two plain words, as real ones mostly do."""
    rows = [("Start", "O"), ("here", "B-Y")]
    for word, kind, is_long in phrases:
        rows.append((word, "O" if kind == "O" else f"B-{kind}"))
        rows += [("more", "I-X")] * (is_long and kind == "X")
    return rows


def spans_of(rows, unit=len):
    spans, text = [], ""
    for word, label in rows:
        if label[0] == "B":
            spans.append([unit(text), unit(text + word), label[2:]])
        elif label[0] == "I":
            spans[-1][1] = unit(text + word)
        text += word + " "
    return text, spans


def utf16(text):
    return len(text.encode("utf-16-le")) // 2


def columns(corpus, extra):
    blocks = (
        "".join(f"{k}\t{word}\t{label}\n" for k, (word, label) in enumerate(rows, 1)) for rows in corpus
    )
    return "".join(f"# id = {k}\n{block}\n" for k, block in enumerate(blocks))


def spreadsheet(corpus, extra):
    out = io.StringIO()
    rows = [(f"s{k}", word, label) for k, rows in enumerate(corpus) for word, label in rows]
    csv.writer(out, lineterminator="\n").writerows([("sentence", "word", "tag"), *rows])
    return out.getvalue()


def conllu(corpus, extra):
    def row(k, word, label):
        return f"{k}\t{word}\t_\tX\t_\t_\t0\tdep\t_\tA=1|name={label}\n"

    blocks = ("".join(row(k, *each) for k, each in enumerate(rows, 1)) for rows in corpus)
    return "".join(f"# text = x\n1-2\tx\t_\t_\t_\t_\t_\t_\t_\t_\n{block}\n" for block in blocks)


def word_tag(corpus, extra):
    return "".join("  ".join(map("/".join, rows)) + "\n\n" for rows in corpus)


def token_lists(corpus, extra):
    records = ({"x": extra, "tokens": [w for w, _ in rows], "tags": [x for _, x in rows]} for rows in corpus)
    return "".join(json.dumps(record) + "\n" for record in records)


def doccano(corpus, extra):
    marked = (spans_of(rows, utf16) for rows in corpus)
    return "".join(json.dumps({"x": extra, "text": text, "label": spans}) + "\n" for text, spans in marked)


def prodigy(corpus, extra):
    def record(text, spans):
        return {
            "x": extra,
            "text": text,
            "spans": [dict(zip(("start", "end", "label"), x, strict=True)) for x in spans],
        }

    return "".join(json.dumps(record(*spans_of(rows))) + "\n" for rows in corpus)


def label_studio(corpus, extra):
    def task(text, spans):
        results = [{"value": {"start": a, "end": b, "text": text[a:b], "labels": [x]}} for a, b, x in spans]
        return {"x": extra, "data": {"text": text}, "annotations": [{"result": results}]}

    return json.dumps([task(*spans_of(rows)) for rows in corpus], indent=1)


def pairs(corpus, extra):
    marked = (spans_of(rows) for rows in corpus)
    return "".join(
        json.dumps([text, {"x": extra, "entities": x}], ensure_ascii=False) + "\n" for text, x in marked
    )


def inline(rows, opening, closing):
    text, spans = spans_of(rows)
    for start, end, label in reversed(spans):
        text = f"{text[:start]}{opening.format(label)}{text[start:end]}{closing.format(label)}{text[end:]}"
    return text


def xml(corpus, extra):
    items = "".join(f"  <s>{inline(rows, '<{}>', '</{}>')}</s>\n" for rows in corpus)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<all>\n{items}</all>\n'


def enamex(corpus, extra):
    return "".join(inline(rows, '<ENAMEX TYPE="{}">', "</ENAMEX>") + "\n" for rows in corpus)


def pubtator(corpus, extra):
    def article(k, text, spans):
        mentions = "".join(f"{k}\t{a}\t{b}\t{text[a:b]}\t{label}\t-\n" for a, b, label in spans)
        return f"{k}|t|Start\n{k}|a|{text.removeprefix('Start ')}\n{mentions}\n"

    return "".join(article(k, *spans_of(rows)) for k, rows in enumerate(corpus))


def sentence_rows(corpus, extra):
    out = io.StringIO()
    rows = [[" ".join(row[k] for row in rows) for k in (0, 1)] for rows in corpus]
    csv.writer(out, lineterminator="\n").writerows([("text", "tags"), *rows])
    return out.getvalue()


FORMATS = {
    "pairs.jsonl": (pairs, {"offsets": "code-points"}),
    "f.xml": (xml, {}),
    "f.sgml": (enamex, {}),
    "f.pubtator": (pubtator, {}),
    "rows.csv": (sentence_rows, {}),
    "f.tsv": (columns, {}),
    "f.csv": (spreadsheet, {}),
    "f.conllu": (conllu, {"label_column": "name"}),
    "f.pos": (word_tag, {}),
    "tokens.jsonl": (token_lists, {}),
    "doccano.jsonl": (doccano, {"offsets": "utf-16"}),
    "prodigy.jsonl": (prodigy, {"offsets": "code-points"}),
    "studio.json": (label_studio, {}),
}


def read(path, purpose=Purpose.SCORE, **options):
    return list(
        Reader(str(path), Reading(**options), Expectation(purpose, LABELS, columns_read=frozenset({0})))
    )


def labelled(batches, column=None):
    corpus = []
    for batch in filter(len, batches):
        labels = batch.labels if column is None else batch.columns[column]
        rows = list(zip(batch.words.texts(), labels.texts(), strict=True))
        corpus += [rows[batch.offsets[k] : batch.offsets[k + 1]] for k in range(len(batch))]
    return corpus


def written(path, corpus, **options):
    """The file, with the labels of `corpus` as a model's."""
    labels, out = iter(label for rows in corpus for _, label in rows), b""
    for batch in read(path, Purpose.TAG, **options):
        column = Column.of([next(labels) for _ in range(batch.tokens)])
        chunks = Chunking(LABELS.names).chunks(column.numbered(LABELS.numbers), batch.offsets)
        out += batch.original.write(Tagging(column, chunks))
    assert next(labels, None) is None
    return out.decode()


@pytest.mark.parametrize("name", FORMATS)
@settings(max_examples=40)
@given(st.lists(PHRASES, min_size=1, max_size=4), EXTRA, st.sampled_from([5, 64, 1 << 20]))
def test_read_write_read(tmp_path, monkeypatch, name, sentences, extra, block):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", block)
    (render, options), corpus, path = FORMATS[name], list(map(rows_of, sentences)), tmp_path / name
    other = [[(word, "B-X" if label == "B-Y" else label) for word, label in rows] for rows in corpus]
    path.write_text(given_text := render(corpus, extra), "utf-8")
    assert labelled(read(path, **options)) == corpus

    output = written(path, other, **options)
    if render in (conllu, word_tag, pairs, xml, enamex, pubtator):
        assert output == render(other, extra)
    elif render in (columns, spreadsheet, sentence_rows):
        assert all(b.startswith(a) for a, b in zip(given_text.splitlines(), output.splitlines(), strict=True))
    elif render is label_studio:
        tasks = json.loads(output)
        suggested = [task.pop("predictions") for task in tasks]
        assert tasks == json.loads(given_text)
        output = json.dumps(
            [task | {"annotations": each} for task, each in zip(tasks, suggested, strict=True)]
        )
    else:
        assert [json.loads(line)["x"] for line in output.split("\n")[:-1]] == [extra] * len(corpus)
    path.write_text(output, "utf-8")
    if render in (columns, spreadsheet):
        assert labelled(read(path, Purpose.COMPARE), column=-1) == other
        assert labelled(read(path, Purpose.COMPARE)) == corpus
    elif render is sentence_rows:
        assert labelled(read(path, label_column="prediction")) == other
    else:
        assert labelled(read(path, **options)) == other


@settings(max_examples=40)
@given(st.lists(PHRASES, min_size=1, max_size=4), st.sampled_from(["\n\n", "\r\n\r\n"]))
def test_brat(tmp_path, sentences, gap):
    corpus = list(map(rows_of, sentences))
    (tmp_path / "a.txt").write_bytes(gap.join(spans_of(rows)[0] for rows in corpus).encode())
    (tmp_path / "a.ann").write_text("A1\tChecked T9\n")
    (tmp_path / "a.ann").write_text(written(tmp_path / "a.txt", corpus), "utf-8")
    assert labelled(read(tmp_path / "a.txt", trust_predictions=True)) == corpus
    assert written(tmp_path / "a.txt", corpus) == (tmp_path / "a.ann").read_text("utf-8")
    assert (tmp_path / "a.ann").read_text("utf-8").startswith("A1\tChecked T9\n")


@given(st.lists(st.lists(st.text("中文a1。🙂", min_size=1, max_size=4), max_size=5), min_size=1, max_size=4))
def test_segmented(tmp_path, lines):
    path, reading = tmp_path / "words", Reading(input_format="segmented")
    lines = [["中", "文"], *lines]  # A file without any space is refused as not segmented.
    path.write_text("".join("\u3000 ".join(words) + "\n" for words in lines), "utf-8")
    gold = [batch.labels for batch in Reader(str(path), reading, Expectation())]
    path.write_text("".join("".join(words) + "\n" for words in lines), "utf-8")
    (raw,) = Reader(str(path), reading, Expectation(Purpose.TAG))
    states = Column.of_numbers("BEMS", gold[0].numbered(dict(zip("BEMS", range(4), strict=True))))
    assert raw.original.write(Tagging(states)).decode() == "".join(" ".join(words) + "\n" for words in lines)


SAMPLES = sorted(
    [
        *(CASES / "read").glob("*.*"),
        *(CASES / "same").iterdir(),
        *(CASES / "other").glob("*.[cjt][ost][nosv]*"),
    ]
)
PIECES = [
    b"",
    b"\n",
    b"\n\n",
    b" ",
    b"\t",
    b",",
    b'"',
    b"#",
    b"1",
    b"[",
    b"]",
    b"{",
    b"}",
    b"null",
    b"-1",
    b"/",
    b"_",
]


@settings(max_examples=600)
@given(
    st.sampled_from(SAMPLES),
    st.lists(st.tuples(st.floats(0, 1), st.integers(0, 30), st.sampled_from(PIECES)), max_size=4),
    st.sampled_from([12, 150, 10_000]),
    st.sampled_from(list(Purpose)),
)
def test_any_damage_gives_sentences_or_a_refusal(tmp_path, sample, edits, length, purpose):
    content = sample.read_bytes()[:length]
    for share, removed, piece in edits:
        at = int(share * len(content))
        content = content[:at] + piece + content[at + removed :]
    path = Path(tmp_path, sample.name)
    path.write_bytes(content)
    with contextlib.suppress(CrftoolError):
        for batch in read(path, purpose):
            assert all(
                len(column.codes) == batch.tokens == len(batch.places.lines) for column in batch.columns
            )
            assert (batch.offsets[1:] > batch.offsets[:-1]).all()
