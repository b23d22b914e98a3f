"""The pruned lattice and labels' parts, held against the whole lattice."""

import itertools
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import crftool
from crftool.base.errors import OptionError
from crftool.corpus.sentences import Sentences
from crftool.kernels.lattices import pruned
from crftool.kernels.learning.pruned_dual import LIST_LENGTH
from crftool.learning import blueprint
from crftool.learning.learners.catalogue import LEARNERS
from crftool.learning.learners.store import MemoryStore
from crftool.learning.tuning import DEFAULT_L2
from crftool.model.files.catalogue import load_model
from crftool.tagging.decoder import Decoder

from support import SMALL, TEST, TRAIN, sentences_of, training_of, write

CASE_ENDINGS = {"Nom": "", "Acc": "im", "Dat": "ek", "Gen": "os", "Loc": "da", "Abl": "tan"}
NUMBER_ENDINGS = {"Sing": "u", "Plur": "lar", "Dual": "ve"}
PERSON_ENDINGS = {"1": "b", "2": "c", "3": "f"}
STEMS = {
    "NOUN": ["kit", "mas", "gol"],
    "ADJ": ["yen", "zor", "hip"],
    "PRON": ["on", "biz"],
}


def inflected(count, seed=0):
    """Sentences of a made-up language with 162 labels. Neighbours tend to agree in case."""
    random = np.random.default_rng(seed)
    sentences = []
    for _ in range(count):
        rows, case = [], "Nom"
        for _ in range(random.integers(1, 12)):
            kind, number, person, other = (
                random.choice(list(each)) for each in (STEMS, NUMBER_ENDINGS, PERSON_ENDINGS, CASE_ENDINGS)
            )
            case = case if random.random() < 0.6 else other
            ending = CASE_ENDINGS[case] if random.random() < 0.9 else ""
            word = random.choice(STEMS[kind]) + NUMBER_ENDINGS[number] + PERSON_ENDINGS[person] + ending
            rows.append([str(word), f"{kind}+Case={case}|Number={number}|Person={person}"])
        sentences.append(rows)
    return sentences


def as_text(sentences):
    return "".join("".join("\t".join(row) + "\n" for row in rows) + "\n" for rows in sentences)


CORPUS, HELD_OUT = inflected(150), inflected(100, seed=1)
WORDS = [[word for word, _ in rows] for rows in HELD_OUT]


@pytest.fixture(scope="module")
def tagger():
    return crftool.train(CORPUS)


@pytest.fixture(scope="module")
def exact(tagger):
    """The same weights, decoded on the whole lattice."""
    return crftool.Tagger(replace(tagger._model, candidates=0))


def test_many_labels_need_no_option_and_the_choice_is_said(cli):
    said = cli.ok("learn", "-c", write("train.txt", as_text(CORPUS))).err
    assert "--lattice scaled keeps all" in said and "through 15 parts (see --no-parts)" in said
    model = load_model("model.crf")
    assert model.candidates == blueprint.CANDIDATES and model.training["learner"] == "pruned dual"
    assert "U24:%Trigram[0,0,6]" in model.features.template.texts


def test_each_choice_can_be_overruled():
    whole = crftool.train(CORPUS, lattice="scaled", iterations=1)._model
    assert not whole.candidates and not whole.labels.parts and not whole.nodes.is_sparse
    plain = crftool.train(CORPUS, parts=False, iterations=1)._model
    assert plain.candidates and not plain.labels.parts


def test_few_labels_other_learners_and_crf_learn_keep_the_whole_lattice(cli):
    assert not crftool.train(TRAIN, SMALL, iterations=1)._model.candidates
    assert not crftool.train(CORPUS, learner="perceptron", iterations=1)._model.candidates
    assert not crftool.train(CORPUS[:60], "U0:%x[0,0]\nB1:%Suffix[0,0,1]\n", iterations=1)._model.candidates
    files = write("template", "U0:%x[0,0]\nB\n"), write("train.txt", as_text(CORPUS))
    cli.ok("crf_learn", "-m", "1", *files, "model")
    assert (load_model("model").nodes.rows() != 0).mean() > 0.99


@pytest.mark.parametrize("l2", [*DEFAULT_L2, 0.001])
def test_every_penalty_learns(tagger, l2):
    assert crftool.train(CORPUS, l2=l2).evaluate(HELD_OUT).accuracy > tagger.evaluate(HELD_OUT).accuracy - 0.1


def test_l1_keeps_the_whole_lattice_and_says_so(cli):
    said = cli.ok("learn", "-c", write("train.txt", as_text(CORPUS)), "--l1", 1, "--iter", 2).err
    assert "--l1 rules out pruning" in said and not load_model("model.crf").candidates


def test_review_ranks_labels_that_pruning_would_drop():
    wrong = [[[word, label] for word, label in rows] for rows in CORPUS]
    for rows in wrong[:10]:
        rows[0][1] = CORPUS[20][0][1]
    probabilities = [dispute.probability for dispute in crftool.review(wrong, folds=2)]
    assert len(set(probabilities)) == len(probabilities) > 10


def test_under_bans_the_outside_label_is_kept_and_the_last_rank_is_exact():
    tagger = crftool.train(TRAIN, SMALL, lattice="pruned")
    exact, row = crftool.Tagger(replace(tagger._model, candidates=0)), [["of", "IN"]]
    assert tagger.marginals(row)[0]["O"] > 0
    assert tagger.top(row, blueprint.CANDIDATES) == exact.top(row, blueprint.CANDIDATES)


def test_parts_teach_a_label_from_its_relatives(tagger):
    without = crftool.train(CORPUS, parts=False)
    assert tagger.evaluate(HELD_OUT).accuracy > without.evaluate(HELD_OUT).accuracy + 0.03


def test_pruned_results_are_close_to_the_whole_lattices(tagger, exact):
    ours, theirs = (list(itertools.chain(*each.tag_batch(WORDS))) for each in (tagger, exact))
    assert np.mean(np.array(ours) == theirs) > 0.99
    ours, theirs = (
        np.array([list(token.values()) for token in itertools.chain(*each.marginals_batch(WORDS))])
        for each in (tagger, exact)
    )
    assert ours.sum(axis=1) == pytest.approx(1) and (ours > 0).sum(axis=1).max() == blueprint.CANDIDATES
    assert np.abs(ours - theirs).max(axis=1).mean() < 0.05


@pytest.mark.parametrize("scheme", [None, "iobes"])
def test_a_lattice_that_prunes_nothing_gives_the_whole_lattices_results(either_way, monkeypatch, scheme):
    monkeypatch.setattr(blueprint, "CANDIDATES", 64)
    model = crftool.train(sentences_of(TRAIN.read_text())[:30], SMALL, parts=True, scheme=scheme)._model
    assert model.labels.parts and model.labels.banned is not None and model.candidates == len(model.labels)
    ours, theirs = crftool.Tagger(model), crftool.Tagger(replace(model, candidates=0))
    for rows in sentences_of(TEST.read_text())[:2]:
        assert ours.tag(rows) == theirs.tag(rows)
        assert ours.tag(rows, posterior=True) == theirs.tag(rows, posterior=True)
        assert ours.top(rows, 2) == theirs.top(rows, 2)
        for own, other in zip(ours.marginals(rows), theirs.marginals(rows), strict=True):
            assert own == pytest.approx(other, abs=1e-5)
        for own, other in zip(ours.nbest(rows, 4), theirs.nbest(rows, 4), strict=True):
            assert own.labels == other.labels
            assert own.probability == pytest.approx(other.probability, abs=1e-5)
        for own, other in zip(ours.chunks(rows), theirs.chunks(rows), strict=True):
            assert own[:-1] == other[:-1] and own.probability == pytest.approx(other.probability, abs=1e-5)


def test_candidates_are_those_of_a_plain_beam_search(either_way, tagger):
    model, count = tagger._model, blueprint.CANDIDATES
    decoder = Decoder(model)
    rows, matrix = model.label_rows(), model.edges.rows().reshape(len(model.labels), -1)
    data = model.features.encode(Sentences.of(WORDS[:3]))
    ((_, batch),) = decoder.batches(data)
    for t in range(data.tokens):
        best = rows[data.nodes.ids[data.nodes.starts[t] : data.nodes.starts[t + 1]]].sum(axis=0)
        if t in data.offsets:
            extended = {}
        else:
            best += np.max([matrix[i] + lead for i, lead in extended.items()], axis=0)
        chosen = batch.candidates[t * count : (t + 1) * count]
        assert best[chosen] == pytest.approx(-np.sort(-best)[:count], abs=1e-4)
        extended = {j: best[j] - best.max() for j in chosen if best[j] > best.max() - pruned.MARGIN}


def test_a_label_that_pruning_drops_can_be_forced(tagger, exact):
    words = next(each for each in WORDS if len(each) > 3)
    dropped = next(label for label, probability in tagger.marginals(words)[1].items() if probability == 0)
    given = [None, dropped] + [None] * (len(words) - 2)
    assert tagger.tag(words, constrain=given) == exact.tag(words, constrain=given)
    assert tagger.marginals(words, constrain=given)[1][dropped] == pytest.approx(1)


def test_more_paths_and_labels_than_candidates_can_be_asked_for(tagger, exact):
    word = WORDS[0][:1]
    assert tagger.nbest(word, 20) == exact.nbest(word, 20) and len(tagger.nbest(word, 20)) == 20
    assert tagger.top(word, 20) == exact.top(word, 20)


def test_every_route_gives_the_same_labels(cli, tagger):
    expected = tagger.tag_batch(WORDS)
    assert [tagger.tag(words) for words in WORDS] == expected
    assert [[token.label for token in tagger.explain(words)] for words in WORDS[:10]] == expected[:10]
    assert pickle.loads(pickle.dumps(tagger)).tag_batch(WORDS) == expected
    tagger.save("model.crf")
    tagged = cli.ok("tag", write("test.txt", as_text(HELD_OUT))).text
    assert [[row[-1] for row in rows] for rows in sentences_of(tagged)] == expected


def test_an_export_to_crfpp_folds_the_parts_into_the_labels(cli):
    tagger = crftool.train(CORPUS, "U0:%x[0,0]\nU1:%x[-1,0]\nB\n")
    tagger.save("exported", "crfpp")
    exact = crftool.Tagger(replace(tagger._model, candidates=0))
    known = [[word for word, _ in rows] for rows in CORPUS[:20]]
    assert crftool.load("exported").tag_batch(known) == exact.tag_batch(known)


@pytest.mark.parametrize("options", [{}, {"l2": 0.1}])
def test_without_pruning_the_learner_reaches_the_whole_lattices_optimum(options):
    # There are three labels, and so few attributes that each gets a whole row.
    corpus = [[[word[-2:], label[:3]] for word, label in rows] for rows in CORPUS]
    template = "U0:%x[0,0]\nU1:%x[1,0]\nB\n"
    objectives = [
        training_of(corpus, template, lattice=lattice, tolerance=1e-5, **options)
        .finish()
        .training["objective"]
        for lattice in ("pruned", "scaled")
    ]
    assert objectives[0] == pytest.approx(objectives[1], rel=1e-3)


def test_the_transitions_agree_with_the_residuals_that_are_kept():
    training = training_of([*CORPUS, list(itertools.chain(*CORPUS[:20]))], "pos", l2=2)
    learner, structure = LEARNERS["pruned dual"], training.network.structure
    store = MemoryStore(
        training.network, training.plan.backend.data, None, learner.state_spec(structure.chain)
    )
    job = training._job(np.zeros(training.network.size, np.float32))
    passes = learner.learn(job, store)
    next(passes).pause()
    state = store.sample(job.random).state
    keys, values = (state[name].reshape(-1, LIST_LENGTH) for name in ("pairs", "edges"))
    in_use = np.logical_and.accumulate(values != 0, axis=1)
    expected = -np.bincount(keys[in_use], values[in_use], structure.edges.size) / 2
    assert structure.tables(job.state.arrays["sums"]).edges == pytest.approx(expected, abs=1e-4)
    assert np.abs(np.where(in_use, values, 0).sum(axis=1)).max() < 1e-5
    passes.close()


def test_the_model_does_not_depend_on_the_threads(tagger):
    assert pickle.dumps(crftool.train(CORPUS, threads=1)) == pickle.dumps(crftool.train(CORPUS, threads=3))


def test_unknown_labels_long_sentences_and_the_disk_all_train(cli, too_large, tagger):
    least = tagger.evaluate(HELD_OUT).accuracy - 0.05
    partial = [[[word, "?" if k % 9 == 4 else label] for k, (word, label) in enumerate(x)] for x in CORPUS]
    assert crftool.train(partial, unknown="?").evaluate(HELD_OUT).accuracy > least
    assert crftool.train([list(itertools.chain(*CORPUS))]).evaluate(HELD_OUT).accuracy > least
    with too_large():
        assert "temporary files" in cli.ok("learn", "-c", write("train.txt", as_text(CORPUS))).err
    assert crftool.load(Path("model.crf")).evaluate(HELD_OUT).accuracy > least


def test_init_carries_the_parts_over_to_new_labels(tagger):
    new = [[["qq", "ADV+Case=Nom|Degree=Sup"], ["rr", "ADV+Degree=Sup"]]] * 5
    continued = crftool.train(new, init=tagger)
    assert continued.tag(["qq", "rr"]) == [label for _, label in new[0]]
    assert continued.evaluate(HELD_OUT).accuracy > tagger.evaluate(HELD_OUT).accuracy - 0.03
    with pytest.raises(OptionError, match="does not suit --learner lbfgs"):
        crftool.train(new, init=tagger, learner="lbfgs")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--parts", "--learner", "sgd"], "does not suit --learner sgd"),
        (["--parts", "--lattice", "scaled"], "does not suit --lattice scaled"),
        (["--lattice", "pruned", "--learner", "sgd"], "does not suit --learner sgd"),
        (["--lattice", "pruned", "--l2", "0"], "does not suit --l2 0"),
        (["--lattice", "pruned", "--l1", "1"], "does not suit --l1"),
        (["--lattice", "pruned", "--classify"], "without transitions"),
        (["--lattice", "pruned", "--check-gradient"], "no gradient"),
    ],
)
def test_options_that_do_not_suit_pruning_are_refused(cli, options, cause):
    assert cause in cli.refused("learn", "-q", "-c", TRAIN, *options)
