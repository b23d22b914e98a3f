"""Raw text in, and spans or words out."""

import json
import pickle
from pathlib import Path

import pytest

import crftool

from support import CASES, scores, start, write

TEXT = "🙂 Marie\u00a0Curie was born in Warsaw. The Red Cross opened a depot in Porto!"
SEGMENTED = CASES / "other/segmented.txt"


def test_offsets_are_code_points_into_the_text_as_given(cli, recogniser):
    lines = [TEXT, "", "  \t", "\tFerries leave  Bergen, at dawn\u2028"]
    output = cli.ok("tag", "-m", recogniser, "--text", write("raw", "\r\n".join(lines))).text
    records = [json.loads(line) for line in output.splitlines()]
    assert [record["text"] for record in records] == lines
    assert [[(span["text"], span["label"]) for span in record["spans"]] for record in records] == [
        [("Marie\u00a0Curie", "PER"), ("Warsaw", "LOC"), ("Red Cross", "ORG"), ("Porto", "LOC")],
        [],
        [],
        [("Bergen", "LOC")],
    ]
    tagger = pickle.loads(pickle.dumps(crftool.load(recogniser)))
    for record, spans in zip(records, tagger.spans_batch(lines), strict=True):
        assert record["spans"] == [span._asdict() for span in spans]
        assert all(record["text"][span.start : span.end] == span.text for span in spans)
    assert tagger.spans("") == tagger.spans_batch([]) == []


def test_a_long_text_is_tagged_sentence_by_sentence(cli, recogniser):
    tagger = crftool.load(recogniser)
    alone = tagger.spans("Marie Curie was born in Warsaw.")
    assert [
        span.probability for span in tagger.spans("Marie Curie was born in Warsaw. " * 3)
    ] == pytest.approx([span.probability for span in alone] * 3)
    tokens = b"Marie\nCurie\nwas\nborn\nin\nWarsaw\n.\n"
    chunks = json.loads(cli.ok("tag", "-m", recogniser, "--format", "jsonl", stdin=tokens).out)["chunks"]
    assert [chunk["probability"] for chunk in chunks] == pytest.approx([span.probability for span in alone])


def test_lines_are_answered_as_they_arrive(recogniser):
    with start("tag", "-m", recogniser, "--text") as process:
        for _ in range(2):
            process.stdin.write(b"Ferries leave Bergen.\n")
            process.stdin.flush()
            assert json.loads(process.stdout.readline())["spans"][0]["text"] == "Bergen"


def test_a_model_that_needs_other_columns_says_so(cli, chunker):
    assert "reads 2 columns" in cli.refused("tag", "-m", chunker, "--text", stdin=b"The cat sleeps.\n")
    with pytest.raises(crftool.CrftoolError, match="reads 2 columns"):
        crftool.load(chunker).spans("The cat sleeps.")
    for wrong in ("one text", [b"bytes"]):
        with pytest.raises(crftool.CrftoolError, match="one string"):
            crftool.load(chunker).spans_batch(wrong)


@pytest.mark.parametrize(
    "prose",
    [
        "Marie Curie was born in Warsaw.\n",
        "Marie Curie\n",
        "Paris is nice\nRome is old\n",
        "One line here.\nAnd a much longer line there.\n\nA third .\n",
        "1 cup of flour\n",
        "MARIE CURIE WAS BORN IN WARSAW\n",
        "居里夫人出生在华沙。\n",
        "The sun rose .\n" * 50,
    ],
)
def test_prose_is_not_tagged_as_rows(cli, recogniser, chunker, prose):
    for model in (recogniser, chunker):
        assert "use --text" in cli.refused("tag", "-m", model, stdin=prose.encode())


@pytest.mark.parametrize(
    "rows", ["cats NNS\n", "Oslo B-geo\n", "cats cat NNS\n", "in O\nOslo B-LOC\n", "1 to\n2 Oslo\n"]
)
def test_rows_are_not_taken_for_prose(cli, recogniser, rows):
    assert cli.ok("tag", "-m", recogniser, stdin=rows.encode()).text.count("\n") == rows.count("\n") + 1


def test_labels_without_roles_give_spans_too():
    plain = crftool.train([[("Marie", "PERSON"), ("Curie", "PERSON"), ("came", "O")]], l2=0.01)
    assert [span[2:4] for span in plain.spans("Marie Curie came")] == [("PERSON", "Marie Curie")]
    tags = crftool.train([[("tea", "NN"), ("cup", "NN"), ("fell", "VB")]], l2=0.01)
    assert [span[2:4] for span in tags.spans("tea cup fell")] == [
        ("NN", "tea"),
        ("NN", "cup"),
        ("VB", "fell"),
    ]


def test_a_model_without_a_tokeniser_says_which_it_gets(cli):
    cli.ok("crf_learn", "-c", "50", write("t", "U:%x[0,0]\nB\n"), CASES / "same/clean.txt", "model.crf")
    result = cli.ok("tag", "--text", stdin=b"Ferries leave Bergen.\n")
    assert "records no tokeniser" in result.err
    assert json.loads(result.out)["spans"][0]["text"] == "Bergen"


def test_a_model_of_chinese_words_refuses_text_that_is_not_cut_into_words():
    tagger = crftool.train([[("我们", "O"), ("明天", "O"), ("去", "O"), ("北京", "B-LOC")]], l2=0.01)
    assert [span.text for span in tagger.spans("我们 去 北京")] == ["北京"]
    with pytest.raises(crftool.CrftoolError, match="segment it first"):
        tagger.spans("我们明天去北京")


def test_segmentation_from_end_to_end(cli):
    assert "3 sentences, 24 tokens" in cli.ok("learn", "-c", SEGMENTED, "--l2", "0.01").err
    words = [line.split() for line in SEGMENTED.read_text().splitlines()]
    raw = ["".join(line) for line in words]
    assert cli.ok("tag", write("raw", "\n\n".join(raw))).text == "\n\n".join(map(" ".join, words)) + "\n"
    assert cli.ok("tag", stdin="北 京\n".encode()).text == "北 京\n"
    report = scores(cli, write("gold", "今天 天 气 很 好 。\n"))
    assert [report[name] for name in ("unit", "gold", "found", "correct")] == ["chunk", 6, 5, 4]
    record = json.loads(cli.ok("tag", "--format", "jsonl", stdin=raw[0].encode()).out)
    assert [chunk["text"] for chunk in record["chunks"]] == words[0]
    assert cli.ok("tag", stdin="北 B\n京 E\n".encode()).text == "北\tB\tB\n京\tE\tE\n\n"
    for lines in ("#北京#\n", "好\n北京\n"):
        assert cli.ok("tag", stdin=lines.encode()).text.replace(" ", "") == lines
    assert scores(cli, write("gold", "我 去 NBA\n"))["gold"] == 3

    tagger = crftool.train(words, input_format="segmented", l2=0.01)
    assert tagger.segment_batch([*raw, ""]) == [*words, []]
    assert [span.text for span in tagger.spans(raw[1])] == words[1]
    assert tagger.evaluate(SEGMENTED).f1 == tagger.evaluate(words).f1 == 1


def test_words_may_be_parted_by_ideographic_spaces(cli):
    wide = write("wide", SEGMENTED.read_text().replace("  ", "\u3000"))
    assert "3 sentences, 24 tokens" in cli.ok("learn", "-c", wide).err
    piped = write("piped", SEGMENTED.read_text().replace("  ", "|"))
    assert "24 tokens" in cli.ok("learn", "-c", piped, "--input-format", "segmented", "--separator", "|").err


def test_a_segmenter_that_learned_from_rows_takes_rows_and_lines(cli):
    cli.ok("learn", "-c", write("rows", "北 B\n京 I\n好 B\n\n" * 3))
    assert cli.ok("tag", stdin="北\n京\n".encode()).text == "北\tB\n京\tI\n\n"
    assert cli.ok("tag", stdin="好\n北京好\n".encode()).text == "好\n北京 好\n"


def test_only_a_segmenter_segments(recogniser):
    with pytest.raises(crftool.CrftoolError, match="segmented lines"):
        crftool.load(recogniser).segment("some text")


@pytest.mark.parametrize("crossing", [0, 4])
def test_texts_are_not_cut_at_stops_that_the_corpuss_spans_run_past(crossing):
    plain = {"text": "They all sailed on to Bergen today.", "label": [[22, 28, "LOC"]]}
    across = {"text": "They saw Panic! Disco today.", "label": [[9, 21, "BAND"]]}
    tagger = crftool.train([plain] * 30 + [across] * crossing, l2=0.1)
    assert ("Panic! Disco" in [span.text for span in tagger.spans(across["text"])]) == bool(crossing)
    assert tagger.evaluate([{"text": " ".join([plain["text"]] * 3), "label": []}]).sentences == 3


def texts_with(name):
    return [{"text": f"We met {name} today.", "label": [[7, 7 + len(name), "ORG"]]}]


def sentences_in(cli, text, *options):
    return cli.ok("tag", "--text", "--format", "jsonl", *options, stdin=text.encode()).out.count(b"\n")


def test_every_other_stop_still_ends_a_sentence(cli):
    corpus = texts_with("Acme. Bros") * 3 + texts_with("Madrid") * 20 + texts_with("Barcelona") * 20
    crftool.train(corpus, l2=0.1).save("model.crf")
    tagger = crftool.load("model.crf")
    assert [span.text for span in tagger.spans("We met Acme. Bros today.")] == ["Acme. Bros"]
    assert sentences_in(cli, "We met Madrid. Barcelona met the UN. Dr. Acme. Bros left.") == 3
    crftool.train(corpus, min_count=4).save("model.crf")
    assert b"Acme" not in Path("model.crf").read_bytes()


def test_keeping_texts_whole_is_said_and_can_be_overruled(cli):
    text = "Smith wrote. Springer printed."
    write("citations", (json.dumps({"text": text, "label": [[0, 5, "WHO"]]}) + "\n") * 5)
    assert "200 tokens will stay whole (see --sentences)" in cli.ok("learn", "-c", "citations").err
    assert (sentences_in(cli, text), sentences_in(cli, text, "--sentences", "cut")) == (1, 2)
    assert "stay whole" not in cli.ok("learn", "-c", "citations", "--sentences", "cut").err
    assert (sentences_in(cli, text), sentences_in(cli, text, "--sentences", "whole")) == (2, 1)


def test_no_word_or_span_parts_an_accent_or_an_emoji():
    segmenter = crftool.train(
        [list("我去北京"), ["北京"]] * 3 + [list("abcde")] * 5, input_format="segmented"
    )
    words = ["e\u0301", "👨\u200d👩\u200d👧", "👍🏽", "a"]
    assert segmenter.segment_batch(["".join(words), "\u0301", ""]) == [words, ["\u0301"], []]
    assert [span.text for span in segmenter.spans("".join(words))] == words


@pytest.mark.parametrize("name", ["treebank.conllu", "treebank"])
def test_a_segmenter_learns_from_the_words_of_a_treebank(cli, name):
    blocks = [
        "# text\n" + "".join(f"{k}\t{word}\t_\tX\t_\t_\t0\troot\t_\t_\n" for k, word in enumerate(words, 1))
        for words in map(str.split, SEGMENTED.read_text("utf-8").splitlines())
    ]
    write(name, "\n".join(blocks) + "\n")
    cli.ok("learn", "-c", SEGMENTED, "-m", "lines.crf")
    cli.ok("learn", "-c", name, "--input-format", "segmented")
    assert Path("model.crf").read_bytes() == Path("lines.crf").read_bytes()
    assert scores(cli, name) == scores(cli, SEGMENTED)


def test_a_segmenter_does_not_tag_a_treebank(cli):
    cli.ok("learn", "-c", SEGMENTED)
    assert "in words already" in cli.refused("tag", write("a.conllu", "1\t北京\t_\tX\t_\t_\t0\troot\t_\t_\n"))
