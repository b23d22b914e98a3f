"""The same text, saved in other ways."""

import json
import pickle
import unicodedata
from pathlib import Path

import pytest

import crftool
from crftool.corpus.text.normalisation import normalised
from crftool.model.files.catalogue import load_model

from support import write

SAVED = Path(__file__).parents[1] / "model/files/saved_models"
ROWS = [("José", "B-PER"), ("did", "O"), ("n't", "B-NEG"), ("see", "O"), ('"', "B-Q"), ("Málaga", "B-LOC")]
WORDS, LABELS = map(list, zip(*ROWS, strict=True))
OTHERS = [(word, "O") for word in ("we", "saw", "it", "and", "so", "on")]
TEXT = "José didn't see \"Málaga"
WAYS = {
    "plain": str,
    "decomposed": lambda text: unicodedata.normalize("NFD", text),
    "curly": lambda text: text.replace("'", "\u2019").replace('"', "\u201c"),
    "marked": lambda text: "\u200e" + text.replace("l", "\u00adl").replace("o", "\ufeffo"),
}
every_way = pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)


def columns(rows, way=str):
    return "".join(f"{way(word)}\t{label}\n" for word, label in rows) + "\n"


def corpus(way=str):
    return write("train", (columns(ROWS, way) + columns(OTHERS)) * 5)


@every_way
@pytest.mark.parametrize("macro", ["x[0,0]", "suffix[0,0,4]", 'lookup[0,0,"list"]', 'Phrase[0,0,"list"]'])
def test_every_route_gives_the_same_labels(cli, way, macro):
    write("list", columns(ROWS, way))
    cli.ok("learn", "-c", corpus(way), "-t", write("t", f"U:%{macro}\n"), "--l2", 0.1)
    tagger = crftool.load("model.crf")
    for other in WAYS.values():
        words = list(map(other, WORDS))
        assert tagger.tag(words) == tagger.tag(words) == LABELS  # the second call takes the shortcut
        assert tagger.tag_batch([words] * 200) == [LABELS] * 200
        assert pickle.loads(pickle.dumps(tagger)).tag(words) == LABELS
        written = cli.ok("tag", stdin="\n".join(["we", *words]).encode()).text
        assert written == "we\tO\n" + columns(ROWS, other)

        text = other(TEXT)
        spans = tagger.spans(text)
        assert [(normalised(text[x.start : x.end]), f"B-{x.label}") for x in spans] == [
            row for row in ROWS if row[1] != "O"
        ]
        printed = json.loads(cli.ok("tag", "--text", stdin=text.encode()).out)
        assert (printed["text"], printed["spans"]) == (text, [span._asdict() for span in spans])


@every_way
def test_vectors_are_found_however_either_side_is_written(cli, way):
    write("words.vec", "".join(f"{way(word)} {k % 3} {k} 1\n" for k, word in enumerate(WORDS)))
    cli.ok("learn", "-c", corpus(), "--vectors", "words.vec", "--type", "neural", "--iter", 2)
    model = load_model("model.crf")
    assert min(model.features.template.vectors.rows_of(WORDS)) >= 0
    tagger = crftool.load("model.crf")
    assert tagger.marginals(list(map(way, WORDS))) == tagger.marginals(WORDS)


def test_a_pattern_matches_however_either_side_is_written():
    rows = [[("l'eau", "A")], [("café", "B")], [("x", "C")]]
    tagger = crftool.train(rows, 'U0:%t[0,0,"\u2019"]\nU1:%t[0,0,"e\u0301$"]', l2=0.1)
    assert tagger.tag(["d\u2019or", "d'or", "thé", "the\u0301", "the"]) == list("AABBC")


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_a_model_of_syllables_or_of_jamo_reads_text_in_either_form(form):
    def rows(text, label):
        return [(character, label) for character in unicodedata.normalize(form, text)]

    tagger = crftool.train([rows("나는", "O") + rows("서울が", "LOC") + rows("에", "O")] * 5)
    for other in ("NFC", "NFD"):
        spans = tagger.spans(unicodedata.normalize(other, "나는서울が에"))
        assert [span.text for span in spans] == [unicodedata.normalize(other, "서울が")]


def test_crf_learn_and_what_continues_from_it_stay_literal(cli):
    template = write("t", "U:%x[0,0]\n")
    cli.ok("crf_learn", template, write("train", "' A\n\n\u2019 B\n\n" * 3), "model")
    cli.ok("convert", "model", "native")
    cli.ok("learn", "--init", "native", "-c", write("more", "'\tA\n\n\u2019\tB\n\n" * 3), "-m", "continued")
    for name in ("model", "native", "continued"):
        assert crftool.load(name).tag(["'", "\u2019"]) == ["A", "B"]


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_older_models_stay_literal_even_when_saved_again(cli, version):
    cli.ok("convert", SAVED / version / "crf.crf", "converted")
    for path in (SAVED / version / "crf.crf", "converted"):
        model = load_model(path)
        assert not model.features.template.normalises
        assert not (model.shape.tokeniser and model.shape.tokeniser.normal_form)


@pytest.mark.parametrize("way", ["plain", "decomposed", "curly"])
def test_an_export_knows_the_normal_spelling_and_the_corpuss(cli, way):
    cli.ok("learn", "-c", corpus(WAYS[way]), "-t", write("t", "U:%x[0,0]/%x[1,0]\n"), "--l2", 0.1)
    cli.ok("convert", "model.crf", "exported", "--to", "crfpp")
    exported = crftool.load("exported")
    assert exported.tag(WORDS) == exported.tag(list(map(WAYS[way], WORDS))) == LABELS


def test_an_export_leaves_out_a_normal_form_that_its_encoding_lacks(cli):
    crftool.train([[("\u212b", "UNIT")], [("x", "O")], [("y", "O")]], "U:%x[0,0]").save(
        "m", "crfpp", "shift_jis"
    )
    assert crftool.load("m", "shift_jis").tag(["\u212b", "x"]) == ["UNIT", "O"]


@every_way
def test_a_segmenter_finds_the_same_words(cli, way):
    write("lines", way("서울 がっこう 나는 café\n나는 서울 café がっこう\n") * 9)
    cli.ok("learn", "-c", "lines", "--input-format", "segmented")
    tagger = crftool.load("model.crf")
    for other in WAYS.values():
        text = other("나는がっこうcafé서울")
        words = tagger.segment(text)
        assert list(map(normalised, words)) == ["나는", "がっこう", "café", "서울"] and "".join(words) == text
        assert cli.ok("tag", stdin=text.encode()).text.split() == words


@every_way
def test_spans_teach_the_same_however_their_text_is_written(cli, way):
    def trained(way):
        name = way("José Gomez")
        record = {"text": name + way(" isn't がlost"), "label": [[0, len(name), "PER"]]}
        said = cli.ok("learn", "-c", write("train.jsonl", f"{json.dumps(record)}\n" * 3)).err
        assert "widened" not in said
        return crftool.load("model.crf")

    ours, plain = trained(way), trained(str)
    assert ours.marginals(WORDS) == plain.marginals(WORDS)
    assert [normalised(span.text) for span in ours.spans(way("José Gomez isn't"))] == ["José Gomez"]


def test_checking_the_gradient_judges_a_list_by_the_whole_corpus(cli):
    write("list", "Málaga\n")
    write("train", columns(OTHERS) * 300 + columns(ROWS))
    cli.ok("learn", "-c", "train", "-t", write("t", 'U:%phrase[0,0,"list"]\nB\n'), "--check-gradient")
