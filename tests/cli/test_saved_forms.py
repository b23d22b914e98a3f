"""The same corpus, saved another way, must give the same result; and a file of another kind is named."""

import bz2
import csv
import gzip
import io
import json
import lzma
import zipfile
import zlib

import pytest

import crftool

from corpora import (
    CLEAN,
    FOREIGN,
    MISREAD,
    RECORDS,
    SENTENCES,
    as_rows,
    corpus_in,
    entities,
    lines_of,
    rows_in,
)
from support import CASES, scores, write


def saved_by_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


EXPORT = saved_by_csv(
    [["sentence_id", "word", "tag"], *([k, *row] for k, rows in enumerate(SENTENCES) for row in rows)]
)


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("copies", [2, 120])
def test_repeated_headers_are_skipped_and_counted(cli, recogniser, mark, copies):
    write("f.csv", (mark + EXPORT) * copies)
    assert rows_in("f.csv") == SENTENCES * copies
    tagged = cli.ok("tag", "-m", recogniser, "f.csv")
    assert f"repeated headers: {copies - 1}" in tagged.err
    assert scores(cli, "--tagged", write("g.csv", tagged.out))["correct"] == 25 * copies


def test_a_repeated_header_ends_a_sentence(cli):
    assert rows_in(write("f", ("word tag\n" + as_rows("{word} {label}")) * 2)) == SENTENCES * 2


def test_json_files_that_were_joined_may_keep_their_byte_order_marks(cli):
    assert rows_in(write("f", ("\ufeff" + lines_of(*RECORDS)) * 2)) == rows_in(RECORDS * 2)


@pytest.mark.parametrize("block_bytes", [1, 7, 1 << 20])
def test_doubled_carriage_returns_are_one_line_end(cli, monkeypatch, block_bytes):
    monkeypatch.setattr("crftool.corpus.text.decoding.BLOCK_BYTES", block_bytes)
    assert rows_in(write("f", as_rows("{word}\t{label}").replace("\n", "\r\r\n"))) == SENTENCES


def test_excels_quotes_in_tab_separated_text_are_not_part_of_the_token(cli, recogniser):
    text = as_rows("{word}\t{label}") + '\n""""\tO\n"1,250"\tO\n"5""x"\tO\n"so"\tO\n'
    assert [word for word, _ in rows_in(write("f", text))[-1]] == ['"', "1,250", '5"x', '"so"']
    assert '\n""""\tO\t' in cli.ok("tag", "-m", recogniser, "f").text
    assert rows_in(write("f", text + '"\tO\n'))[-1][0][0] == '""""'  # This file does not quote its cells.


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-8"])
@pytest.mark.parametrize(("name", "separator"), [("f.csv", ";"), ("f.txt", "\t")])
def test_a_spreadsheet_is_written_as_it_came(cli, recogniser, tiny_parts, name, separator, encoding):
    rows = [[k, word] for k in range(400) for word in ("España", "Bergen")]
    write(name, saved_by_csv([["sentence", "word"], *rows], delimiter=separator).encode(encoding))
    first, second = crftool.load(recogniser).tag(["España", "Bergen"])
    tagged = [[k, word, first if word == "España" else second] for k, word in rows]
    expected = saved_by_csv([["sentence", "word", "prediction"], *tagged], delimiter=separator)
    assert cli.ok("tag", "-m", recogniser, name).out == expected.encode(encoding)


@pytest.mark.parametrize("name", ["roles-lower-case.txt", "roles-unicode-minus.txt", "mecab.tsv"])
def test_these_hold_the_whole_corpus(cli, name):
    assert [each.lower() for each in entities(MISREAD / name)] == [
        each.lower() for each in entities(MISREAD / "label-not-last.txt")
    ]
    assert "follow IOB2" in cli.ok("learn", "-c", MISREAD / name, "--l2", "0.01").err
    assert [scores(cli, MISREAD / name)[key] for key in ("sentences", "tokens", "correct")] == [24, 210, 48]


def test_a_file_whose_words_are_missing_is_refused(cli):
    assert "should hold the words" in cli.refused(
        "learn", "-c", write("f.csv", "word,tag\n" + as_rows(",{label}"))
    )


def test_one_changed_dash_is_the_same_label(cli):
    assert rows_in(write("f", CLEAN.read_text().replace("B-LOC", "B\u2013LOC", 1))) == SENTENCES


def test_a_label_may_hold_a_space(cli):
    file = MISREAD / "label-with-space.conll"
    assert entities(file)[:2] == ["Ada Rowe/Full Name", "Oslo/LOC"]
    cli.ok("learn", "-c", file, "--l2", "0.01")
    assert scores(cli, "--tagged", write("tagged", cli.ok("tag", file).out))["correct"] == 48
    plain = write("f", CLEAN.read_text().replace("-LOC", "-Named Place"))
    assert entities(plain) == [each.replace("LOC", "Named Place") for each in entities(CLEAN)]


def test_a_comment_with_a_tab_is_a_comment_like_the_others(cli):
    comments = "## A corpus\n## source\tletters\n## licence: free to use\n"
    assert rows_in(write("f", comments + as_rows("{word}\tx\t{label}"))) == SENTENCES


def test_a_segmenter_learns_the_surface_form_of_a_multi_word_token():
    words = corpus_in(MISREAD / "multiword.conllu", input_format="segmented").words.texts()
    assert "".join(words) == "Vamosalmardelsur."


def test_a_segmenter_is_not_scored_on_raw_lines(cli):
    crftool.train([["我们", "去", "北京"]], input_format="segmented").save("m")
    for raw in ("我们去北京\n北京很大\n", "我们去北京" * 9 + " " + "北京很大" * 9 + "\n"):
        assert "not cut into words" in cli.refused("eval", "-m", "m", write("f", raw))


def test_a_model_remembers_how_to_treat_comments_overlaps_and_unknown_labels(cli):
    write("f", "% a remark\n" + CLEAN.read_text().replace("leave O", "leave ?"))
    cli.ok("learn", "-c", "f", "--comments", "%", "--unknown", "?", "--dev", "f")
    assert [scores(cli, "f")[name] for name in ("tokens", "unknown")] == [119, 1]
    write("g", lines_of(RECORDS[0] | {"label": [[14, 20, "LOC"], [14, 34, "ROUTE"]]}))
    cli.ok("learn", "-c", "g", "--overlaps", "longest")
    cli.ok("learn", "-c", "g", "--init", "model.crf", "-m", "again.crf")
    assert sorted(crftool.load("again.crf").labels) == ["B-ROUTE", "I-ROUTE", "O"]
    assert not json.loads(cli.ok("inspect", "--json", "again.crf").out)["nested"]


def zipped(content):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("corpus", content)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "pack", "what"),
    [
        ("f.zip", zipped, "a ZIP archive"),
        ("f.xlsx", zipped, "an Excel workbook"),
        ("f", bz2.compress, "bzip2"),
        ("f", lzma.compress, "xz"),
        ("f", gzip.compress, "gzip"),
        ("f.parquet", lambda content: b"PAR1\x15\x00" + content, "Parquet"),
        ("f.spacy", zlib.compress, "spaCy"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_a_binary_file_is_named(cli, name, pack, what, encoding):
    message = cli.refused("learn", "-c", write(name, pack(CLEAN.read_bytes())), "--encoding", encoding)
    assert what in message
    assert "--" not in message


FOREIGN_FORMATS = {
    "cluener.json": "CLUENER",
    "conll2012.gold_conll": "CoNLL-2012",
    "dataturks.json": "Dataturks",
    "inline-th.txt": "inline markup",
    "inline-zh.txt": "inline markup",
    "ls-export.csv": "Label Studio's CSV",
    "massive.csv": "inline markup",
    "rasa.json": "Rasa",
    "rasa.yml": "Rasa",
    "span-pair.json": 'found {"name": "Ada Rowe"',
    "webanno.tsv": "WebAnno TSV",
}


@pytest.mark.parametrize("name", FOREIGN_FORMATS)
def test_another_format_is_named_and_no_option_is_offered(cli, recogniser, name):
    for command in (["learn", "-c"], ["eval", "-m", recogniser]):
        message = cli.refused(*command, FOREIGN / name).replace(str(FOREIGN), "")
        assert FOREIGN_FORMATS[name] in message
        assert "--" not in message


@pytest.mark.parametrize("options", [["--word-column", "text"], ["--separator", ","]])
def test_no_option_makes_a_token_of_a_sentence_beside_its_tags(cli, options):
    cli.ok("learn", "-c", CASES / "read/sentence-and-tags.csv", *options)
    assert sorted(crftool.load("model.crf").labels) == ["B-LOC", "B-PER", "I-LOC", "I-PER", "O"]
