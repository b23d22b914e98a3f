"""Each guess, over generated corpora: it is right or it refuses, and an option overrules it."""

import itertools
import json
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import crftool
from crftool.base.errors import CrftoolError
from crftool.base.parts import OnePart
from crftool.base.settings import Settings
from crftool.corpus.guesses.diagnosis import check_labels_are_not_words
from crftool.corpus.guesses.unknown import known_labels
from crftool.corpus.labels.chunks import SPELLINGS, Chunking, Chunks
from crftool.corpus.labels.label_set import LabelSet, labels_of_chunks
from crftool.corpus.labels.schemes import REGULAR_COUNT, SCHEMES
from crftool.corpus.open_file import Purpose
from crftool.corpus.reader import read_batches
from crftool.corpus.reading import Reading
from crftool.corpus.sentences import Sentences
from crftool.corpus.text.column import Column
from crftool.corpus.whole import read_corpus
from crftool.learning.data.states import settle_labels
from crftool.model.files.catalogue import load_model
from crftool.tagging.evaluation.counting import Evaluation
from crftool.tagging.fit import expectation_of

RANDOMS = st.integers(0, 10**9).map(np.random.default_rng)
POS = ["NN", "VB", "DT", "IN", "JJ", "nn-tl", "BE-HL"]


def chunk_labels(random, scheme="iob2", kinds=("PER", "LOC"), longest=8):
    """One sentence's."""
    sizes = random.integers(1, 4, random.integers(1, longest))
    firsts, is_chunk = np.cumsum(sizes) - sizes, random.random(len(sizes)) < 0.5
    chosen = random.choice(kinds, is_chunk.sum()).tolist()
    chunks = Chunks(firsts[is_chunk], (firsts + sizes - 1)[is_chunk], chosen)
    return labels_of_chunks(chunks, ["O"] * sizes.sum(), LabelSet(("O",), ("O",), scheme)).texts()


def word(random):
    """Few are common and many are rare, as in any language."""
    number = min(random.zipf(1.2), 10**6)
    return "".join("etaoinshrd"[int(digit)] for digit in str(number)) + "a"


def corpus_of(random, has_chunks, sentences=None):
    corpus = []
    for _ in range(sentences or random.integers(8, 60)):
        labels = chunk_labels(random)
        labels = labels if has_chunks else random.choice(POS, len(labels)).tolist()
        corpus.append([(word(random), label) for label in labels])
    return corpus


def text_of(corpus, row="{1} {2}", before=""):
    return "".join(
        before + "".join(row.format(k, *x) + "\n" for k, x in enumerate(rows, 1)) + "\n" for rows in corpus
    )


@pytest.fixture
def read(tmp_path):
    """The words and labels of a file to learn from, or else the refusal."""

    def read(text, name="corpus", **options):
        (tmp_path / name).write_text(text, "utf-8")
        try:
            rows = read_corpus([str(tmp_path / name)], Reading(**options))
            check_labels_are_not_words(rows)
        except CrftoolError as error:
            return str(error)
        pairs = list(zip(rows.words.texts(), rows.labels.texts(), strict=True))
        return [pairs[first:end] for first, end in itertools.pairwise(rows.offsets)]

    return read


HABITS = [
    ["I-BRAND"],
    ["O", "I-PER"],
    ["B-PER", "X", "I-PER"],
    ["DATE", "DATE"],
    ["B-LOC", "I-PER"],
    ["E-mail"],
]


@settings(max_examples=60)
@given(
    RANDOMS,
    st.sampled_from(sorted(SCHEMES)),
    st.lists(st.tuples(st.sampled_from(HABITS), st.sampled_from([1, 2, 5, 40])), max_size=3),
    st.sampled_from([20, 1500]),
    st.sampled_from([None, "iobes", "none"]),
)
def test_a_model_can_output_every_label_and_every_transition_that_its_corpus_uses_regularly(
    random, scheme, habits, size, option
):
    sentences = [chunk_labels(random, scheme) for _ in range(size // 20)] * 20
    sentences += [habit for habit, times in habits for _ in range(times)]
    rows = Sentences.of(sentences)
    try:
        coded = rows.words.codes, rows.offsets
        names = rows.words.values.as_texts()
        labelling = settle_labels(names, OnePart(coded), Settings(scheme=option), None, True)
        labels, gold = labelling.labels, labelling.gold(coded)
    except CrftoolError:
        assert option == "iobes"  # and the corpus follows no scheme
        return
    assert option != "none" or labels.banned is None
    edge = len(labels)
    allowed = np.ones((edge + 1, edge + 1), bool) if labels.banned is None else ~labels.banned
    framed = np.insert(gold, rows.offsets, edge).tolist()
    for pair, count in Counter(itertools.pairwise(framed)).items():
        assert allowed[pair] or count < REGULAR_COUNT

    reaches = allowed.copy()
    for through in range(edge):
        reaches |= np.outer(reaches[:, through], reaches[through])
    can_be_output = reaches[edge, :edge] & reaches[:edge, edge]
    assert {labels.outputs[state] for state in np.flatnonzero(can_be_output)} == set(rows.words.texts())


def test_a_type_in_another_scheme_is_output_and_a_true_slip_is_still_banned(cli):
    corpus = [[("a", "B-X"), ("b", "I-X"), ("c", "O")]] * 2000 + [[("c", "O"), ("b", "I-X")]]
    crftool.train([*corpus, *[[("c", "O"), ("Zorg", "I-BRAND")]] * 8], "U:%x[0,0]\nB").save("model.crf")
    tagger = crftool.load("model.crf")
    assert tagger.tag(["c", "Zorg"]) == ["O", "I-BRAND"]
    paths = [path.labels for path in tagger.nbest(["c", "b"], 99)]
    assert ["I-BRAND", "I-BRAND"] in paths
    assert ["O", "I-X"] not in paths


LABELS = [
    "B-PER",
    "I-PER",
    "E-PER",
    "W-PER",
    "M-PER",
    "U-LOC",
    "B_LOC",
    "LOC-B",
    "LOC",
    "DATE",
    "E-mail",
    "Phone",
]


def scores_of(gold, predicted, **options):
    evaluation = Evaluation(**options)
    evaluation.add(Column.of(gold), Column.of(predicted), np.array([0, len(gold)]))
    return evaluation.scores()


@settings(max_examples=500)
@given(st.lists(st.sampled_from([*LABELS, "B", "I", "S", "NN", "O", "O"]), min_size=1, max_size=8), st.data())
def test_f1_is_100_only_if_every_label_but_the_outside_one_was_found(gold, data):
    missed = data.draw(st.integers(0, len(gold) - 1))
    predicted = [*gold[:missed], "O", *gold[missed + 1 :]]
    for unit in (None, "chunk", "token"):
        f1 = scores_of(gold, predicted, unit=unit).f1
        assert (f1 == 1) == (gold[missed] == "O" and set(gold) != {"O"})


@given(
    RANDOMS, st.sampled_from(sorted(SCHEMES)), st.sampled_from(SPELLINGS), st.sampled_from([None, "LOC", "x"])
)
def test_chunks_are_the_same_in_any_scheme_and_spelling_and_a_stray_label_only_adds_one(
    random, scheme, spelling, stray
):
    seed = random.integers(10**9)
    plain, other = (
        [x for k in range(12) for x in [*chunk_labels(np.random.default_rng([seed, k]), each), "O"]]
        for each in ("iob2", scheme)
    )
    gold = [SPELLINGS[0].respell(label, spelling) for label in other] + [stray] * bool(stray)
    scores = scores_of(gold, gold)
    assert (scores.unit, scores.overall.gold) == ("chunk", sum(x[0] == "B" for x in plain) + bool(stray))


@given(st.lists(st.sampled_from(POS), min_size=1), st.lists(st.sampled_from(POS), min_size=50))
def test_token_accuracy_is_never_called_f1(gold, predicted):
    assert scores_of(gold[:50], predicted[: len(gold[:50])]).f1 is None


def test_the_outside_label_and_the_unit_can_be_named():
    gold, predicted = ["PER", "PER", "no"], ["PER", "no", "no"]
    assert scores_of(gold, predicted, outside="no").f1 == pytest.approx(2 / 3)
    assert scores_of(gold, predicted, outside="no", unit="chunk").f1 == 0
    tagger = crftool.train([[("a", "B-X"), ("b", "I-X"), ("c", "no")]], outside="no", l2=0.1)
    assert [span.text for span in tagger.spans("a b c")] == ["a b"]
    assert Chunking(["I-<title>", "<title>"]).chunks(
        np.array([0, 1, 0]), np.array([0, 3])
    ).firsts.tolist() == [0, 2]


@given(
    RANDOMS,
    st.booleans(),
    st.sampled_from(
        [("word", "label"), ("Wort", "Marke"), ("text", "B-PER"), ("Wow", "UH"), ("token", "NN")]
    ),
    st.sampled_from([("corpus", "{1} {2}"), ("corpus.csv", "{1},{2}")]),
)
def test_a_first_row_is_dropped_only_if_it_cannot_be_data(read, random, has_chunks, first, form):
    (name, row), corpus = form, corpus_of(random, has_chunks)
    whole = [[first, *corpus[0]], *corpus[1:]]
    text = text_of(whole, row)
    assert read(text, name, header=True) == corpus
    assert read(text, name, header=False) == whole
    guessed = read(text, name)
    if first[1] in {label for rows in corpus for _, label in rows}:
        assert guessed == whole
    elif first == ("word", "label"):
        assert guessed == corpus
    elif guessed != corpus or not (has_chunks and name.endswith(".csv")):
        assert guessed == whole or "--header or --no-header" in guessed


@given(RANDOMS, st.booleans(), st.booleans())
def test_words_are_never_learned_as_labels_unless_the_user_says_so(read, random, has_chunks, label_first):
    corpus = corpus_of(random, has_chunks, sentences=40)
    text = text_of(corpus, "{2} {1}" if label_first else "{1} {2}")
    guessed = read(text)
    assert guessed == corpus or (label_first and not has_chunks and "are these words" in guessed)
    assert read(text, label_column=str(int(not label_first))) == corpus
    assert read(text, label_column=str(int(label_first))) == [[row[::-1] for row in rows] for rows in corpus]


@given(
    RANDOMS,
    st.booleans(),
    st.sampled_from(["{1} {2}", "{0}\t{1}\t{2}", "{1} _ _ {2}", "doc7 {0} {1} {2}"]),
    st.sampled_from(["", "# a remark of some length\n", "# id x\tdomain=y\n", "-DOCSTART- O\n\n"]),
    st.sampled_from(["#", "#tag", "1", "-", "_", "1/2", "{"]),
)
def test_numbering_and_comments_are_left_out_and_every_token_stays(
    read, random, has_chunks, row, comment, token
):
    corpus = corpus_of(random, has_chunks)
    for rows in corpus[::3]:
        rows[0] = token, rows[0][1]
    assert read(text_of(corpus, row, comment)) == corpus


@given(RANDOMS, st.booleans(), st.floats(0.05, 0.5))
def test_a_blank_is_never_learned_as_a_label_unless_the_user_says_so(random, has_chunks, share):
    corpus = [
        [(w, "_" if random.random() < share else x) for w, x in rows]
        for rows in corpus_of(random, has_chunks)
    ]
    rows = read_corpus([[*corpus, [("last", "_")]]])
    if has_chunks:
        assert (known_labels(rows).codes < 0).tolist() == [label == "_" for label in rows.labels.texts()]
    else:
        with pytest.raises(CrftoolError, match="--unknown none or --unknown _"):
            known_labels(rows)
    assert known_labels(read_corpus([corpus], Reading(unknown="none"))).codes.min() >= 0


@given(
    RANDOMS,
    st.integers(1, 12),
    st.sampled_from(["{1}", "{1} {2}", "{0} {1}", "{1} NN {2}", "{1}\tsome\tmore"]),
)
def test_prose_is_refused_and_rows_are_tagged(tmp_path, recogniser, random, sentences, row):
    expected = expectation_of(load_model(recogniser), Purpose.TAG)

    def words_of(text, **options):
        (tmp_path / "input").write_text(text)
        batches = read_batches([str(tmp_path / "input")], Reading(**options), expected)
        return [word for batch in batches for word in batch.words.texts()]

    corpus = [[("First", "O"), *rows] for rows in corpus_of(random, True, sentences)]
    assert words_of(text_of(corpus, row)) == [word for rows in corpus for word, _ in rows]
    prose = "".join(
        " ".join(word for word, _ in rows) + random.choice([".", " .", ""]) + "\n" for rows in corpus
    )
    with pytest.raises(CrftoolError, match="use --text"):
        words_of(prose)
    assert words_of(prose.partition("\n")[0], input_format="columns") == ["First"]


@given(
    st.lists(
        st.tuples(st.sampled_from(["Lyon", "at", "🙂", "北", "x🙂", "\r\n", "Oslo,"]), st.booleans()),
        max_size=7,
    ),
    st.sampled_from(["code-points", "utf-16", "code-points-lf", "utf-16-lf"]),
)
def test_offsets_that_repeat_their_text_are_never_read_shifted(read, pieces, unit):
    def offset(text):
        text = text.replace("\r\n", "\n") if unit.endswith("-lf") else text
        return len(text.encode("utf-16-le")) // 2 if unit.startswith("utf-16") else len(text)

    text, spans = "A ", []
    for piece, is_marked in pieces:
        if is_marked and piece.strip():
            spans.append({"start": offset(text), "end": offset(text + piece), "label": "X", "text": piece})
        text += piece + " "
    line = json.dumps({"text": text, "spans": spans})
    right = read(line, offsets=unit)
    assert sum(label == "B-X" for rows in right for _, label in rows) == len(spans)
    assert read(line) == right  # The quoted texts leave no doubt, so there is no question either.


def test_labels_where_a_feature_should_be_can_be_insisted_on(cli, chunker):
    arguments = ["tag", "-m", chunker]
    assert "--label-column none" in cli.refused(*arguments, stdin=b"the B-NP\ncat I-NP\n")
    assert cli.ok(*arguments, "--label-column", "none", stdin=b"the B-NP\ncat I-NP\n").text.count("\t") == 4
