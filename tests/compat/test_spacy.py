"""The spaCy component, and .spacy files."""

import pickle
import shutil

import pytest

import crftool

from corpora import CLEAN, RECORDS, entities, rows_in
from support import scores, write

spacy = pytest.importorskip("spacy")
DocBin = spacy.tokens.DocBin
TEXTS = [each["text"] for each in RECORDS]
NESTED = {"text": "She joined the Bank of Graz .", "label": [[11, 27, "ORG"], [23, 27, "LOC"]]}


def pipeline(model, **config):
    nlp = spacy.blank("en")
    nlp.add_pipe("crftool", config={"model": str(model), **config})
    return nlp


def extents(spans):
    return [[span.start_char, span.end_char, span.label_] for span in spans]


def docs_of(records):
    docs = list(spacy.blank("en").pipe(each["text"] for each in records))
    for doc, record in zip(docs, records, strict=True):
        doc.ents = [doc.char_span(*span) for span in record["label"]]
        doc.user_data["id"] = len(doc)
    return docs


@pytest.mark.parametrize("processes", [1, 2])
def test_it_sets_the_entities_one_by_one_and_in_batches(recogniser, processes):
    nlp = pipeline(recogniser)
    docs = list(nlp.pipe([*TEXTS, ""], batch_size=4, n_process=processes))
    assert [extents(doc.ents) for doc in docs] == [each["label"] for each in RECORDS] + [[]]
    assert extents(nlp(TEXTS[0]).ents) == RECORDS[0]["label"]
    expected = [span.probability for span in crftool.load(recogniser).spans(TEXTS[0])]
    assert docs[0].spans["sc"].attrs["scores"] == pytest.approx(expected)
    assert nlp.pipe_labels["crftool"] == ["LOC", "ORG", "PER"]


def test_a_saved_pipeline_does_not_need_the_models_file(cli, recogniser):
    nlp = pipeline(shutil.copy(recogniser, "gone.crf"))
    nlp.to_disk("saved")
    content, pickled = nlp.to_bytes(), pickle.dumps(nlp)
    write("gone.crf", "")
    for again in (spacy.load("saved"), pipeline("gone.crf").from_bytes(content), pickle.loads(pickled)):
        assert extents(again(TEXTS[0]).ents) == RECORDS[0]["label"]


def test_nested_spans_go_to_the_group_and_earlier_entities_stay(cli):
    crftool.train([NESTED], l2=0.01).save("model.crf")
    nlp = pipeline("model.crf", spans_key="mine")
    doc = nlp(NESTED["text"])
    assert (extents(doc.ents), extents(doc.spans["mine"])) == (NESTED["label"][:1], NESTED["label"])
    nlp.add_pipe("entity_ruler", first=True).add_patterns([{"label": "X", "pattern": "Bank"}])
    assert [span.label_ for span in nlp(NESTED["text"]).ents] == ["X", "LOC"]


def test_a_tagger_sets_the_tags_and_a_treebanks_columns(cli):
    rows = [("Cats", "NOUN", "Number=Plur"), ("sleep", "VERB", "_")]
    write(
        "f.conllu", "".join(f"{k}\t{w}\t_\t{x}\t_\t{y}\t0\t_\t_\t_\n" for k, (w, x, y) in enumerate(rows, 1))
    )
    crftool.train("f.conllu", label_column="UPOS+FEATS", l2=0.01).save("joined.crf")
    doc = pipeline("joined.crf")("Cats  sleep")
    assert [(x.pos_, str(x.morph)) for x in doc] == [("NOUN", "Number=Plur"), ("", ""), ("VERB", "")]
    crftool.train([[("Cats", "NNS"), ("sleep", "VBP")]], l2=0.01).save("tags.crf")
    assert [x.tag_ for doc in pipeline("tags.crf").pipe(["Cats sleep", ""]) for x in doc] == ["NNS", "VBP"]


def test_spacy_scores_it(recogniser):
    nlp = pipeline(recogniser)
    examples = [spacy.training.Example(nlp.make_doc(doc.text), doc) for doc in docs_of(RECORDS)]
    assert nlp.evaluate(examples)["ents_f"] == 1


def test_a_docbin_is_learned_from_and_written_back(cli):
    DocBin(docs=docs_of(RECORDS), store_user_data=True).to_disk("f.spacy")
    assert entities("f.spacy") == entities(CLEAN)
    cli.ok("learn", "-c", "f.spacy", "--l2", "0.01")
    cli.ok("tag", "f.spacy", "-o", "out.spacy")
    docs = list(DocBin(store_user_data=True).from_disk("out.spacy").get_docs(spacy.blank("en").vocab))
    assert [extents(doc.ents) for doc in docs] == [each["label"] for each in RECORDS]
    assert all(doc.user_data["id"] == len(doc) for doc in docs)


def test_tagging_a_group_leaves_the_entities_alone(cli, recogniser):
    DocBin(docs=docs_of([{**RECORDS[0], "label": []}])).to_disk("f.spacy")
    cli.ok("tag", "-m", recogniser, "f.spacy", "--label-column", "sc", "-o", "out.spacy")
    (doc,) = DocBin().from_disk("out.spacy").get_docs(spacy.blank("en").vocab)
    assert (doc.ents, extents(doc.spans["sc"])) == ((), RECORDS[0]["label"])


def test_a_docbin_with_an_entity_that_never_starts_is_refused(cli):
    DocBin(docs=[spacy.tokens.Doc(spacy.vocab.Vocab(), ["a", "b"], ents=["I-X", "O"])]).to_disk("f.spacy")
    assert "f.spacy:1: record 1: an entity has no B tag" in cli.refused("learn", "-c", "f.spacy")


def test_a_docbins_groups_tags_and_missing_values(cli):
    (doc,) = docs_of([{**NESTED, "label": []}])
    doc.spans["sc"] = [doc.char_span(*span) for span in NESTED["label"]]
    for token in doc:
        token.tag_ = "T" if token.is_title else "W"
    DocBin(docs=[doc]).to_disk("f.spacy")
    assert "for other labels, --label-column tag" in cli.ok("learn", "-c", "f.spacy", "--l2", "0.01").err
    assert scores(cli, "f.spacy")["correct"] == 2
    cli.ok("learn", "-c", "f.spacy", "--label-column", "tag", "--l2", "0.01")
    cli.ok("tag", "f.spacy", "-o", "out.spacy")
    assert rows_in("out.spacy", label_column="tag") == [[[x.text, x.tag_] for x in doc]]

    doc.set_ents([doc.char_span(23, 27, "LOC")], missing=[doc[:2]])
    DocBin(docs=[doc]).to_disk("f.spacy")
    assert [label for _, label in rows_in("f.spacy")[0]] == ["_", "_", "O", "O", "O", "B-LOC", "O"]
