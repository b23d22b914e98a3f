import pytest

import crftool

from support import TEST, TRAIN, sentences_of

LEARNED = sentences_of(TRAIN.read_text())
POOL = [[row[:2] for row in rows] for rows in LEARNED]


def test_the_function_makes_the_commands_model(cli, chunker):
    result = crftool.distill(crftool.load(chunker), POOL, "chunking", corpus=TEST, l2=0.5)
    printed = cli.ok(
        "distill", "-m", chunker, TRAIN, "-t", "chunking", "-c", TEST, "--l2", 0.5, "-o", "s"
    ).text
    assert result.tagger.marginals_batch(POOL) == crftool.load("s").marginals_batch(POOL)
    assert f"F1 {100 * result.agreement.f1:.2f}, accuracy {100 * result.agreement.accuracy:.2f}" in printed


def test_agreement_is_with_the_teacher_on_sentences_that_the_student_never_saw():
    """The labels follow no rule, so the student can only recall them, and a word that it lacks stands out."""
    corpus = [[(f"w{k}", "AB"[k % 2]), ("stop", "C")] for k in range(200)]
    template = "U:%x[0,0]\nUbias\n"
    teacher = crftool.train(corpus, template, l2=0.01)
    pool = [[word for word, _ in rows] for rows in corpus]
    result = crftool.distill(teacher, pool, template, l2=0.01)
    wrong = sum(result.tagger.tag(words) != teacher.tag(words) for words in pool)
    assert result.tagger.training["sentences"] == 180
    assert result.agreement.sentences == 20
    assert wrong > 0
    assert result.agreement.accuracy == pytest.approx(1 - wrong / 40)


def test_two_sentences_are_enough_and_one_is_not(chunker):
    result = crftool.distill(chunker, POOL[:2])
    assert result.agreement.sentences == result.tagger.training["sentences"] == 1
    with pytest.raises(crftool.CrftoolError, match="it has 1; add more text"):
        crftool.distill(chunker, POOL[:1] * 2)


def test_the_pool_may_be_raw_text_beside_labelled_records(recogniser, tmp_path):
    (tmp_path / "pool").write_text("".join(f"Ferries leave {town}.\n" for town in ("Oslo", "Kiel", "Hull")))
    records = [{"text": "Ada left.", "label": [[0, 3, "PER"]]}]
    partial = [{"text": "Ask Acme today.", "label": [[4, 8, "ORG"]]}]
    student = crftool.distill(
        recogniser, tmp_path / "pool", corpus=records, partial=partial, text=True
    ).tagger
    assert {*student.labels} == {"O", "B-LOC", "B-PER", "B-ORG"}
