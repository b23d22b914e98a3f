"""Nested spans, and spans by their probabilities."""

import json
import pickle
from pathlib import Path

import pytest

import crftool
from crftool.kernels.runtime.jit import Mode, running
from crftool.model.files.catalogue import load_model

from corpora import lines_of, records_in
from support import scores, write

TOWNS = ["Oslo", "Lyon", "Leeds", "Graz", "Porto"]
TEXT = "She joined the Bank of Graz near Oslo ."
FOUND = [("the Bank of Graz", "ORG"), ("Graz", "LOC"), ("Oslo", "LOC")]


def record(town, other):
    text = f"She joined the Bank of {town} near {other} ."
    end = 23 + len(town)
    return {"text": text, "label": [[11, end, "ORG"], [23, end, "LOC"], [end + 6, len(text) - 2, "LOC"]]}


RECORDS = [record(town, other) for town in TOWNS for other in TOWNS]


@pytest.fixture
def nested(cli):
    said = cli.ok("learn", "-c", write("train.jsonl", lines_of(*RECORDS))).err
    assert "two layers" in said
    return crftool.load("model.crf")


def named(spans):
    return [(span.text, span.label) for span in spans]


def test_nested_spans_are_found_on_every_route(cli, nested):
    assert named(nested.spans(TEXT)) == named(nested.spans_batch([TEXT])[0]) == FOUND
    assert named(pickle.loads(pickle.dumps(nested)).spans(TEXT)) == FOUND
    assert named(nested.pruned().spans(TEXT)) == FOUND
    for chunks in (nested.chunks(TEXT.split()), nested.chunks_batch([TEXT.split()])[0]):
        assert [(chunk.text, chunk.type) for chunk in chunks] == FOUND
    spans = json.loads(cli.ok("tag", "--text", stdin=TEXT.encode()).out)["spans"]
    assert [(TEXT[span["start"] : span["end"]], span["label"]) for span in spans] == FOUND
    chunks = json.loads(cli.ok("tag", "--format", "jsonl", write("words", TEXT.replace(" ", "\n"))).out)[
        "chunks"
    ]
    assert [(chunk["text"], chunk["type"]) for chunk in chunks] == FOUND
    assert cli.ok("tag", "train.jsonl").text == Path("train.jsonl").read_text()


def test_nested_spans_are_written_to_brat_and_read_again(cli, nested):
    Path("notes").mkdir()
    write("notes/a.txt", TEXT + "\n")
    cli.ok("tag", "notes", "-o", "tagged")
    lines = Path("tagged/a.ann").read_text().splitlines()
    assert [line.split("\t")[2] for line in lines if line[0] == "T"] == [text for text, _ in FOUND]
    assert "<OVERLAP>" in Path("tagged/annotation.conf").read_text()
    assert [scores(cli, "tagged", "--trust-predictions")[name] for name in ("gold", "correct")] == [3, 3]


@pytest.mark.parametrize(
    "options", [{"l1": 0.1}, {"type": "neural"}, {"learner": "sgd"}, {"type": "cnf"}], ids=str
)
def test_other_learners_and_types_learn_both_layers(options):
    assert named(crftool.train(RECORDS, **options).spans(TEXT)) == FOUND


def test_no_layer_has_a_span_where_the_outside_label_is_given(cli, nested):
    words = TEXT.split()
    assert nested.chunks(words, constrain=["O"] * len(words)) == []
    given = {"text": TEXT, "label": [[11, 27, "O"]]}
    for others in ([], RECORDS[:1]):
        tagged = cli.ok("tag", "--constrain", write("given.jsonl", lines_of(given, *others))).text
        assert [each["label"] for each in records_in(tagged)] == [
            [[33, 37, "LOC"]],
            *(each["label"] for each in others),
        ]


@pytest.mark.parametrize("name", ["IBM", "Red Cross"])
def test_spans_are_found_within_a_given_one_and_none_is_made_of_its_pieces(cli, name):
    crftool.train([*RECORDS, {"text": f"{name} left .", "label": [[0, len(name), "ORG"]]}]).save("model.crf")
    tagger, words = crftool.load("model.crf"), TEXT.split()
    for labels in (tagger.tag(words), [None, None, "B-ORG", *[None] * 6]):
        assert [(chunk.text, chunk.type) for chunk in tagger.chunks(words, constrain=labels)] == FOUND
    given = {"text": TEXT, "label": [[11, 27, "ORG"]]}
    for others in ([], RECORDS[:1]):
        tagged = cli.ok("tag", "--constrain", write("given.jsonl", lines_of(given, *others))).text
        assert records_in(tagged) == [record("Graz", "Oslo"), *others]


def test_a_student_gets_no_inner_type_that_its_teacher_lacks(cli, nested):
    write("more.jsonl", lines_of({"text": TEXT, "label": [[11, 27, "ORG"], [15, 19, "FOO"]]}))
    assert "B-FOO" in cli.refused("distill", "-m", "model.crf", "-c", "more.jsonl", "train.jsonl", "-o", "s")


def test_a_student_has_the_layers_of_its_teacher(cli):
    write("train.jsonl", lines_of(*RECORDS[:5])), write("pool.jsonl", lines_of(*RECORDS[5:]))
    crftool.train([{**each, "label": each["label"][::2]} for each in RECORDS]).save("flat.crf")
    command = "distill", "-m", "flat.crf", "-c", "train.jsonl", "pool.jsonl", "-o", "student.crf"
    assert "use --overlaps longest" in cli.refused(*command)
    cli.ok(*command, "--overlaps", "longest", "--unknown", "?")
    student = load_model("student.crf")
    assert (student.inner, student.shape.overlaps, student.shape.unknown) == (None, "longest", "?")


def test_a_flat_model_is_scored_on_every_span_unless_the_user_flattens_them(cli):
    cli.ok("learn", "-c", write("train.jsonl", lines_of(*RECORDS)), "--overlaps", "longest")
    assert [scores(cli, "train.jsonl")[name] for name in ("gold", "correct")] == [75, 50]
    assert scores(cli, "train.jsonl", "--overlaps", "longest")["gold"] == 50


def test_spans_that_no_model_could_give_still_count(cli, nested):
    Path("gold").mkdir()
    write("gold/a.txt", TEXT + "\n")
    lines = [
        "ORG 11 27\tthe Bank of Graz",
        "ORG 15 27\tBank of Graz",
        "LOC 23 27\tGraz",
        "LOC 0 3;33 37\tShe Oslo",
    ]
    write("gold/a.ann", "".join(f"T{k}\t{line}\n" for k, line in enumerate(lines, 1)))
    assert [scores(cli, "gold")[name] for name in ("gold", "found", "correct")] == [4, 3, 2]


def test_a_corpus_without_overlaps_gives_one_layer(cli):
    write("flat.jsonl", lines_of(*({**each, "label": each["label"][1:]} for each in RECORDS)))
    cli.ok("learn", "-c", "flat.jsonl")
    cli.ok("learn", "-c", "flat.jsonl", "--overlaps", "longest", "-m", "flattened.crf")
    assert not json.loads(cli.ok("inspect", "--json", "model.crf").out)["nested"]
    assert crftool.load("model.crf").tokens(TEXT) == crftool.load("flattened.crf").tokens(TEXT)


def test_what_cannot_hold_two_layers_is_refused(cli, nested, too_large):
    assert "no nested spans" in cli.refused("convert", "model.crf", "out", "--to", "crfpp")
    write("large.jsonl", lines_of(*RECORDS * 20))
    with too_large():
        assert "must fit in memory" in cli("learn", "-c", "large.jsonl").err
        cli.ok("learn", "-c", "large.jsonl", "--overlaps", "longest")


@pytest.mark.parametrize("scheme", [None, "iobes"])
@pytest.mark.parametrize("threshold", [0.001, 0.05, 0.5])
def test_a_threshold_gives_the_chunks_that_all_the_paths_do(either_way, scheme, threshold):
    with running(Mode.COMPILED):
        tagger = crftool.train(RECORDS, overlaps="longest", l2=30, scheme=scheme)
    words = ["the", "Bank", "Graz", "of"]
    expected = {}
    for labels, probability in tagger.nbest(words, 10_000):
        for chunk in tagger.chunks(words, constrain=labels):
            expected[chunk[:3]] = expected.get(chunk[:3], 0) + probability
    expected = {key: probability for key, probability in expected.items() if probability >= threshold}
    assert expected or threshold == 0.5
    for chunks in (
        tagger.chunks(words, threshold=threshold),
        *tagger.chunks_batch([words] * 2, threshold=threshold),
    ):
        assert {chunk[:3]: chunk.probability for chunk in chunks} == pytest.approx(expected, rel=1e-4)


def test_a_lower_threshold_trades_precision_for_recall(cli):
    cli.ok("learn", "-c", write("train.jsonl", lines_of(*RECORDS)), "--l2", "100")
    curve = scores(cli, "train.jsonl", "--plot", "curve.png")["curve"]
    assert Path("curve.png").read_bytes().startswith(b"\x89PNG")
    assert curve[0]["recall"] > curve[-1]["recall"] and curve[0]["found"] > curve[0]["gold"]
    point = next(each for each in curve if each["threshold"] == 0.1)
    tagged = cli.ok("tag", "--threshold", "0.1", "train.jsonl").text.splitlines()
    assert sum(len(json.loads(line)["label"]) for line in tagged) == point["found"]
    assert scores(cli, "train.jsonl", "--threshold", "0.1")["correct"] == point["correct"]


def test_a_threshold_needs_a_place_for_its_spans_and_a_range(cli, nested):
    assert "use --format jsonl" in cli.refused("tag", "--threshold", "0.1", write("words", "Oslo\n"))
    assert "0.001" in cli.refused("tag", "--threshold", "0", "train.jsonl")


def test_tokens_come_with_their_offsets_and_marginals(recogniser):
    tagger, text = crftool.load(recogniser), " 🙂  Marie Curie, of Warsaw "
    tokens = tagger.tokens(text)
    words = ["🙂", "Marie", "Curie", ",", "of", "Warsaw"]
    assert [token.text for token in tokens] == [text[token.start : token.end] for token in tokens] == words
    assert [token.label for token in tokens] == tagger.tag(words)
    assert [token.marginals for token in tokens] == list(map(pytest.approx, tagger.marginals(words)))
    empty, again = tagger.tokens_batch(["", text])
    assert empty == [] and [token[:4] for token in again] == [token[:4] for token in tokens]
