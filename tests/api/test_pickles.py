import copy
import json
import os
import pickle
import pickletools
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import crftool
from crftool import CRFPP, pycrfsuite, sklearn_crfsuite
from crftool.base.pickles import MOVED

from support import ROOT

SAVED = Path(__file__).parent / "saved_objects" / "0.2.0"
TEMPLATE = "U:%x[0,0]\nB\n"
ROWS = [[("to", "O"), ("Oslo", "B-LOC")], [("Ada", "B-PER"), ("left", "O")]]
X = [[{"w": word} for word, _ in rows] for rows in ROWS]
Y = [[label for _, label in rows] for rows in ROWS]
FORMATS = ("doccano", "prodigy", "label-studio", "columns")


def saved(name):
    return pickle.loads((SAVED / f"{name}.pickle").read_bytes())


def files_of(suggestions, folder):
    for form in FORMATS:
        suggestions.save(folder / form, form)
    return [(folder / form).read_text("utf-8") for form in FORMATS]


@pytest.fixture(scope="module")
def results():
    """One of everything that the API returns, made from the same data as the saved objects."""
    tagger = crftool.train(ROWS, TEMPLATE, l2=0.1)
    of_text = crftool.train([{"text": "to Oslo", "label": [[3, 7, "LOC"]]}], TEMPLATE, l2=0.1)
    crf = crftool.CRF(c2=0.05, max_iterations=20, trainer_cls=pycrfsuite.Trainer).fit(X, Y, X, Y)
    return {
        "tagger": tagger,
        "chunks": tagger.chunks(["to", "Oslo"]),
        "spans": of_text.spans("to Oslo"),
        "tokens": of_text.tokens("to Oslo"),
        "nbest": tagger.nbest(["Oslo"], 1),
        "scores": tagger.evaluate(ROWS),
        "explain": tagger.explain(["Oslo"]),
        "training": tagger.training,
        "tuning": crftool.tune(ROWS * 3, TEMPLATE, l2=[0.1], folds=2),
        "distillation": crftool.distill(tagger, [["to", "Lima"], ["Bo", "left"]], corpus=ROWS),
        "comparison": crftool.compare([tagger, of_text], ROWS),
        "disputes": crftool.review([ROWS[0]] * 30 + [[("to", "O"), ("Oslo", "O")]], TEMPLATE),
        "suggestions": crftool.suggest(of_text, [{"text": "to Lima"}]),
        "vectors": crftool.load_vectors(SAVED / "words.vectors"),
        "estimator": crf,
        "predictions": crf.predict(X),
        "modelfile": crf.modelfile,
        "crfsuite_tagger": crf.tagger_,
        "info": crf.tagger_.info(),
        "items": pycrfsuite.ItemSequence(X[0]),
        "scorer": sklearn_crfsuite.scorers.flat_accuracy,
    }


@pytest.mark.parametrize("name", ["tagger", "estimator", "results"])
def test_a_pickle_of_0_2_0_loads_in_a_process_that_has_imported_nothing(name):
    code = "import pickle, sys; pickle.load(open(sys.argv[1], 'rb'))"
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    subprocess.run([sys.executable, "-c", code, SAVED / f"{name}.pickle"], env=environment, check=True)


def test_a_tagger_and_an_estimator_of_0_2_0_work():
    assert saved("tagger").tag_batch([["to", "Oslo"], ["Ada", "left"]]) == Y
    crf = saved("estimator")
    assert crf.predict(X) == Y
    assert crf.tagger_.tag(X[1]) == Y[1]
    assert (crf.c2, crf.n_iter_, len(crf.training_log_.iterations)) == (0.05, 20, 20)
    assert crf.training_log_.last_iteration["scores"]["O"] == pycrfsuite.LabelScore(2, 2, 2, 1, 1, 1)
    assert crf.fit(X[:1], Y[:1]).classes_ == Y[0]


def test_the_results_of_0_2_0_are_whole(results):
    old = saved("results")
    new = pickle.loads(pickle.dumps(results))
    assert all(type(value) is type(new[name]) for name, value in old.items())
    assert [old[name] for name in ("scores", "comparison", "predictions")] == [
        results[name] for name in ("scores", "comparison", "predictions")
    ]
    assert old["chunks"] == [crftool.Chunk(1, 2, "LOC", "Oslo", pytest.approx(0.9, abs=0.1))]
    assert old["spans"] == [crftool.Span(3, 7, "LOC", "Oslo", pytest.approx(0.9, abs=0.1))]
    assert old["nbest"][0].labels == old["disputes"][0].proposed == ["B-LOC"]
    assert old["explain"][0].attributes[0].attribute == "U:Oslo"
    assert old["tuning"].tagger.tag(["Ada", "left"]) == Y[1]
    assert old["tuning"].best.l2 == 0.1
    assert old["items"].items() == [{"w:to": 1}, {"w:Oslo": 1}]


def test_suggestions_of_0_2_0_are_saved_as_new_ones_are(results, tmp_path):
    old = saved("results")["suggestions"]
    new = copy.copy(results["suggestions"])
    new[:] = old
    files = files_of(old, tmp_path)
    assert files == files_of(new, tmp_path)
    assert json.loads(files[0])["label"] == [[3, 7, "LOC"]]


def test_vectors_of_0_2_0_serve_a_run(tmp_path):
    for vectors in (saved("results")["vectors"], crftool.load_vectors(SAVED / "words.vectors")):
        assert (len(vectors), "Oslo" in vectors, "Lima" in vectors) == (4, True, False)
        tagger = crftool.train(ROWS, "U:%cluster[0,0,64]\n", vectors=vectors, l2=0.1)
        assert tagger.tag(["to", "Oslo"]) in (Y[0], ["O", "B-PER"])  # Oslo shares its cluster with Ada.
        vectors.save(tmp_path / "words.vectors")
        assert (tmp_path / "words.vectors").read_bytes() == (SAVED / "words.vectors").read_bytes()


def test_every_old_module_leads_somewhere_and_no_other_name_does():
    for name in MOVED:
        import_module(name)
    for name in ("crftool.estimato", "crftool.estimator.other", "crftool.pycrfsuite.other"):
        with pytest.raises(ModuleNotFoundError):
            import_module(name)


def test_a_pickle_names_only_documented_classes(results):
    operations = pickletools.genops(pickle.dumps(results, protocol=3))  # which spells out each global
    named = {tuple(name.split()) for operation, name, _ in operations if operation.name == "GLOBAL"}
    ours = {(module, name) for module, name in named if module.startswith("crftool")}
    classes = {name for name in crftool.__all__ if name[0].isupper()} - {"CrftoolError"}
    assert {("crftool", name) for name in classes} < ours
    manual = "".join((ROOT / "docs" / page).read_text("utf-8") for page in ("python.md", "migrating.md"))
    for module, name in ours - {("crftool.sklearn_crfsuite.metrics", "flat_accuracy_score")}:
        assert module in ("crftool", "crftool.pycrfsuite"), name
        assert f"`{name}`" in manual or f"`{name}." in manual


def test_what_is_pickled_comes_back(results, tmp_path):
    back = pickle.loads(pickle.dumps(results))
    unequal = {
        "tagger",
        "tuning",
        "vectors",
        "estimator",
        "crfsuite_tagger",
        "items",
        "scorer",
        "distillation",
    }
    assert back["distillation"][1:] == results["distillation"][1:]
    assert all(back[name] == results[name] for name in results.keys() - unequal)
    assert back["estimator"].predict_marginals(X) == results["estimator"].predict_marginals(X)
    assert back["estimator"].training_log_ == results["estimator"].training_log_
    assert back["crfsuite_tagger"].tag(X[0]) == Y[0]
    assert files_of(back["suggestions"], tmp_path) == files_of(results["suggestions"], tmp_path)
    back["vectors"].save(tmp_path / "words.vectors")
    assert (tmp_path / "words.vectors").read_bytes() == (SAVED / "words.vectors").read_bytes()
    assert pickle.loads(pickle.dumps(crftool.CRF())).classes_ is None


def test_the_documented_imports_of_0_2_0_work():
    from crftool.sklearn_crfsuite.metrics import flat_f1_score
    from crftool.sklearn_crfsuite.scorers import sequence_accuracy
    from crftool.sklearn_crfsuite.utils import flatten

    assert sklearn_crfsuite.CRF is crftool.CRF
    assert flat_f1_score(Y, Y, average="micro") == sequence_accuracy(saved("estimator"), X, Y) == 1
    assert flatten(Y) == Y[0] + Y[1]
    assert {"VERSION", "Model", "Tagger"} <= {*dir(CRFPP)}
    assert {"CRFSUITE_VERSION", "CRFSuiteError", "BaseTrainer", "Trainer"} <= {*dir(pycrfsuite)}
