"""The formats of spaCy, XML, PubTator and language models; sentences beside their tags; and folders."""

import bz2
import csv
import json
import lzma
import shutil
from pathlib import Path

import pytest

import crftool
from crftool.base import limits
from crftool.corpus.spans.document import Span
from crftool.corpus.spans.markup import tags_of, with_tags, without_crossing

from corpora import CLEAN, RECORDS, SENTENCES, entities, lines_of, records_in, rows_in
from support import CASES, scores, write

READ = CASES / "read"
ALIKE = ["spacy-pairs.json", "spacy-annotator.json", "parallel", "sentence-and-tags.csv"]


@pytest.mark.parametrize("name", ALIKE)
def test_each_holds_the_same_corpus(name):
    assert rows_in(READ / name) == rows_in(READ / "parallel/seq.out")
    assert len(entities(READ / name)) == 48


@pytest.mark.parametrize(
    ("name", "count"), [*((name, 48) for name in ALIKE), ("inline.xml", 48), ("pubtator.txt", 72)]
)
def test_what_tag_writes_is_read_as_the_same_format(cli, name, count):
    cli.ok("learn", "-c", READ / name, "--l2", "0.01")
    cli.ok("tag", READ / name, "-o", name)
    for file in (READ / name, name):
        assert [scores(cli, file)[key] for key in ("gold", "found", "correct")] == [count] * 3
    if name.endswith(".json"):
        assert json.loads(Path(name).read_text()) == json.loads((READ / name).read_text())
    if name == "pubtator.txt":
        assert Path(name).read_text().split() == (READ / name).read_text().split()


@pytest.mark.parametrize("name", ["spacy-pairs.json", "spacy-annotator.json", "inline.xml", "pubtator.txt"])
def test_redaction_keeps_only_the_texts(cli, name):
    cli.ok("learn", "-c", READ / "parallel", "--l2", "0.01")
    records = records_in(cli.ok("tag", "--redact", READ / name).text)
    assert len(records) == 24 and all(list(record) == ["text"] for record in records)
    assert "Ada" not in str(records)


def test_pairs_from_a_program_and_on_lines(cli):
    pairs = [(each["text"], {"entities": list(map(tuple, each["label"]))}) for each in RECORDS]
    assert entities(pairs) == entities([(text, x["entities"]) for text, x in pairs]) == entities(RECORDS)
    assert entities(write("lines", lines_of(*pairs))) == entities(RECORDS)
    assert entities(write("nulls", json.dumps({"annotations": [None, *pairs]}))) == entities(RECORDS)
    assert "f:2: expected a pair" in cli.refused("learn", "-c", write("f", lines_of(pairs[0], ["a", 1])))
    assert "f:2: expected a JSON object" in cli.refused(
        "learn", "-c", write("f", lines_of(RECORDS[0], pairs[0]))
    )


@pytest.mark.parametrize(
    "given",
    [
        [{"text": "gout", "label": "D"}, {"text": "hay fever", "label": "D"}],
        [{"entity": "Gout", "type": "D", "confidence": 0.9}, {"entity": "hay  fever", "type": "D"}],
        [["gout", "D"], ["hay fever", "D"]],
        {"D": ["gout", "hay fever"], "E": []},
    ],
    ids=range(4),
)
def test_entities_as_strings_are_found_as_whole_words_wherever_they_stand(cli, given):
    record = {"text": "No ragout with gout, hay fever or more gout.", "entities": given}
    assert entities([record]) == ["gout/D", "hay fever/D", "gout/D"]
    cli.ok("learn", "-c", write("f", lines_of(record)), "--l2", "0.01")
    written = json.loads(cli.ok("tag", "f").out)
    assert type(written["entities"]) is type(given) and entities([written]) == entities([record])


def test_strings_that_the_text_lacks_are_counted_and_shorter_ones_give_way(cli):
    pairs = [["York", "LOC"], ["New York Times", "ORG"], ["Paris", "PER"], ["Paris", "LOC"], ["Rome", "LOC"]]
    write("f", lines_of({"text": "Paris told the New York Times of York and Paris", "entities": pairs}))
    assert entities("f") == ["Paris/PER", "New York Times/ORG", "York/LOC", "Paris/LOC"]
    assert "not in their text, and were left out: 1 (line 1, 'Rome')" in cli.ok("learn", "-c", "f").err


@pytest.mark.parametrize(
    ("name", "header", "row"),
    [
        ("f.tsv", "", lambda words, tags: f"{' '.join(words)}\t{' '.join(tags)}"),
        ("f.tsv", "Tags\tSatz\n", lambda words, tags: f"{' '.join(tags)}\t{' '.join(words)}"),
        ("f.csv", "id,tokens,ner_tags\n", lambda words, tags: f'7,"{words}","{tags}"'),
        ("f.csv", "sentence;word_labels\n", lambda words, tags: f'"{" ".join(words)}";{",".join(tags)}'),
    ],
    ids=range(4),
)
def test_a_sentence_beside_its_tags(cli, name, header, row):
    corpus = [rows for rows in SENTENCES if not any(set(word) & set("\"';") for word, _ in rows)]
    lines = [row([word for word, _ in rows], [tag for _, tag in rows]) for rows in corpus]
    assert rows_in(write(name, header + "\n".join(lines))) == corpus
    cli.ok("learn", "-c", name, "--l2", "0.01")
    tagged = cli.ok("tag", name).text.splitlines()
    assert tagged[-1].endswith(" ".join(tag for _, tag in corpus[-1]))
    assert rows_in(write(name, "\n".join(tagged))) == corpus


def test_a_stray_empty_row_among_sentences_is_skipped(cli):
    lines = (READ / "sentence-and-tags.csv").read_text().splitlines(keepends=True)
    assert rows_in(write("f.csv", "".join([*lines[:4], ",\n", *lines[4:]]))) == rows_in(READ / "parallel")


def test_a_sentence_with_too_few_tags_is_refused_by_its_line(cli):
    text = (READ / "sentence-and-tags.csv").read_text().replace("O O O\n", "O O\n", 1)
    assert "f.csv:2: 'labels' has 7 items for 8 tokens" in cli.refused("learn", "-c", write("f.csv", text))
    Path("f.csv").unlink(), write("seq.in", "a b\nc d\n"), write("seq.out", "O B-X\n")
    assert "seq.in:2: 'seq.out' has 0 items for 2 tokens" in cli.refused("learn", "-c", ".")


def test_lists_as_numpy_prints_them_need_their_names_and_all_their_items(cli):
    rows = "tokens,tags\n['to' 'Oslo'],[ 0 1]\n['in' 'Rome'],[0 1]\n"
    assert "--label-names" in cli.refused("learn", "-c", write("f.csv", rows))
    assert entities("f.csv", label_names="O,B-LOC") == ["Oslo/LOC", "Rome/LOC"]
    write("f.csv", rows + "['a' ... 'z'],[0 ... 0]\n")
    assert "f.csv:4: this list was saved with nan, None or ..." in cli.refused(
        "learn", "-c", "f.csv", "--label-names", "O,B-X"
    )


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("f.tsv", "Hà Nội\thà nội\tB-LOC\nthủ đô\tthủ đô\tO\nlà\tlà\tO\n" * 2, {}),
        ("f.tsv", "a b c\tx y z\tB-LOC\nd e f\tx y z\tO\n\n" * 3, {"word_column": "0"}),
        (
            "f.csv",
            "sentence_id,text,label\n" + "".join(f"{k},1 Elm St,B-LOC\n{k},a b c,O\n" for k in range(3)),
            {"word_column": "1"},
        ),
        ("f.txt", "<!--\tO\nOslo\tB-LOC\n\n" * 2, {}),
        (
            "f.jsonl",
            lines_of({"text": "in Oslo", "label": [[3, 7, "LOC"]], "log": [["x", {"entities": []}]]}),
            {},
        ),
    ],
    ids=range(5),
)
def test_files_that_only_resemble_these_formats_are_not_taken_for_them(cli, name, content, options):
    tagger = crftool.train(write(name, content), l2=0.01, **options)
    assert sorted(tagger.labels) == ["B-LOC", "O"] and tagger.evaluate(name, **options).f1 == 1


def test_a_table_of_raw_texts_gains_their_spans(cli, recogniser):
    write("f.csv", 'id,text\n7,"Ferries leave Bergen, at dawn."\n')
    ((number, _, spans),) = list(csv.reader(cli.ok("tag", "-m", recogniser, "f.csv").text.splitlines()))[1:]
    assert (number, [span["text"] for span in json.loads(spans)]) == ("7", ["Bergen"])
    redacted = json.loads(cli.ok("tag", "-m", recogniser, "--redact", "f.csv").out)
    assert list(redacted) == ["text"] and "[LOC]," in redacted["text"]
    assert "output is text" in cli.refused("tag", "-m", recogniser, "f.csv", "-o", "out.parquet")


def test_no_file_of_a_folder_is_passed_over(cli, recogniser):
    shutil.copytree(READ / "parallel", "all/more")
    write("all/a.jsonl", lines_of(*RECORDS))
    assert scores(cli, "-m", recogniser, "all")["gold"] == 25 + 48
    write("all/b.txt", "Ferries leave Bergen for the north at dawn.\n")
    assert "b.txt" in cli.refused("tag", "-m", recogniser, "all", "-o", "tagged")


def test_xml_fields_are_spans_however_they_are_spaced(cli):
    items = (
        "<s><a>1</a><b>Elm &amp; Oak</b>, <c>St</c><br/>x</s>\n<s>\n <b>Ash</b><c>Rd</c>\n <a>2</a><d/></s>"
    )
    assert entities(write("f", f"<?xml version='1.0'?><all>{items}</all>")) == [
        *("1/a", "Elm & Oak/b", "St/c", "Ash/b", "Rd/c", "2/a")
    ]


def test_xml_is_written_with_its_attributes_and_any_label(cli):
    crftool.train([{"text": "R&D <now>", "label": [[0, 3, 'a "b"']]}], l2=0.01).save("model.crf")
    write("f.xml", '<all v="1"><s id="&quot;">R&amp;D &lt;now></s></all>')
    out = cli.ok("tag", "f.xml").text
    assert """<all v="1">\n  <s id='"'><span type='a "b"'>R&amp;D</span> &lt;now&gt;</s>\n</all>""" in out
    assert entities(write("f.xml", out)) == ['R & D/a "b"']


BOMB = "".join(f'<!ENTITY e{k + 1} "{f"&e{k};" * 10}">' for k in range(12))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f'<!DOCTYPE a [<!ENTITY e0 "ha">{BOMB}]><a><s>&e12;</s></a>', "are not expanded"),
        ('<!DOCTYPE a [<!ENTITY e SYSTEM "secret">]><a><s><b>&e;</b> c</s></a>', "are not expanded"),
        ('<!DOCTYPE a SYSTEM "secret"><a><s><b>&e;</b> c</s></a>', "are not expanded"),
        ("<a><s><b>c</s></a>", "not valid XML (mismatched tag)"),
        ("<a><s><b>c</b></s>", "not valid XML"),
        ("<a><text>b c</text><tags/></a>", "<tags> stands beside <text>"),
        ("<a><s>" + "<b>" * 200 + "</b>", "nested more than 100"),
        ("<TEI><text><p>a</p></text></TEI>", "TEI"),
        ("<html><body><p>a</p></body></html>", "HTML"),
    ],
    ids=range(9),
)
def test_other_xml_is_refused(cli, content, cause):
    write("secret", '<!ENTITY e "hidden">')
    assert cause in cli.refused("learn", "-c", write("f.xml", content))


@pytest.mark.parametrize(
    "content",
    ["<?xml version='1.0'?><a><s>" + "b " * 9000 + "</s></a>", "1|t|a\n1|a|b\n" + "1\t0\t1\ta\tX\n" * 2000],
    ids=["xml", "pubtator"],
)
def test_a_document_past_the_limit_is_refused(cli, monkeypatch, tiny_parts, content):
    monkeypatch.setattr(limits, "RECORD_BYTES", 5000)
    assert "longer than" in cli.refused("learn", "-c", write("f", content))


MUC = """<DOC id="1">
<s><ENAMEX TYPE="ORG">AT&amp;T of <enamex type=LOC>New
York</enamex></ENAMEX> paid &unknown; <NUMEX TYPE="MONEY">$5</NUMEX></s>
R & D cost 1 < 2
</DOC>
"""


def test_enamex_lines_keep_their_other_tags(cli):
    assert entities(write("f", MUC)) == ["AT & T of New York/ORG", "$ 5/MONEY"]
    cli.ok("learn", "-c", "f", "--l2", "0.01")
    assert cli.ok("tag", "f").text == MUC.replace("type=LOC", 'TYPE="LOC"')
    assert "f:2: an entity's tag is not closed" in cli.refused(
        "eval", write("f", MUC.replace("</NUMEX>", ""))
    )


def test_crossing_spans_are_split_or_dropped_so_that_tags_nest():
    spans = [Span(0, 3, "a", None, 0.5), Span(2, 5, "b", None, 0.9), Span(2, 3, "c", None, 0.1)]

    def written(spans):
        return with_tags("01234", tags_of(spans, lambda span: (f"<{span.label}>", "</>")), str)

    assert written(spans) == "<a>01<b><c>2</></></><b>34</>"
    assert written(without_crossing(spans)) == "01<b><c>2</>34</>"


@pytest.mark.parametrize("packer", [bz2, lzma])
def test_compressed_files_are_read_and_written(cli, recogniser, packer):
    suffix = ".bz2" if packer is bz2 else ".xz"
    packed = packer.compress((CASES / "same/sentence-on-each-row.csv").read_bytes())
    assert rows_in(write(f"f.csv{suffix}", packed)) == rows_in(CASES / "same/sentence-on-each-row.csv")
    cli.ok("tag", "-m", recogniser, CLEAN, "-o", f"out{suffix}")
    assert packer.decompress(Path(f"out{suffix}").read_bytes()) == cli.ok("tag", "-m", recogniser, CLEAN).out
    for damaged in (packed[:-9], b"plain text"):
        assert "damaged or cut short" in cli.refused("learn", "-c", write(f"f{suffix}", damaged))
    crftool.load(recogniser).save(f"model{suffix}")
    assert crftool.load(f"model{suffix}").labels


def test_a_folder_stands_for_its_files(cli):
    Path("all/more").mkdir(parents=True)
    for number, rows in enumerate(SENTENCES[:8]):
        write(f"all/{number}.txt", "".join(f"{word} {label}\n" for word, label in rows))
    write("all/more/rest.jsonl", lines_of(*RECORDS[8:]))
    write("all/README.md", "Read me."), write("all/.DS_Store", b"\0\1"), write("all/empty.txt", "")
    said = cli.ok("learn", "-c", "all", "--l2", "0.01").err
    assert "Read 5 more of the files in the same way" in said and said.count("left out README.md;") == 1
    assert [scores(cli, "all")[name] for name in ("gold", "correct")] == [25, 25]
    cli.ok("tag", "all", "-o", "tagged")
    assert len(list(Path("tagged").rglob("*.*"))) == 9
    assert Path("tagged/3.txt").read_text() == cli.ok("tag", "all/3.txt").text
    assert len(cli.ok("tag", "all", "--format", "jsonl").text.splitlines()) == len(SENTENCES)
    assert "also uses" in cli.refused("tag", "all", "--format", "jsonl", "-o", "all/3.txt")
