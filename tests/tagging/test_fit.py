import pytest

import crftool

TEMPLATE = "U0:%x[0,0]\nU1:%x[0,1]\nB\n"
CORPUS = [[("Ada", "noun", "B-PER"), ("left", "verb", "B-ACT"), (".", "END", "END")]]


@pytest.fixture(params=["native", "crfpp"])
def tagger(request, tmp_path):
    """It has tagged a sentence already, so later ones may go unchecked. CRF++'s format records no shape."""
    crftool.train(CORPUS, TEMPLATE, l2=0.1).save(tmp_path / "model", request.param)
    tagger = crftool.load(tmp_path / "model")
    assert tagger.tag([("Ada", "noun")]) == ["B-PER"]
    return tagger


def test_labels_in_place_of_a_feature_are_refused(tagger):
    with pytest.raises(crftool.CrftoolError, match="column 1 holds labels"):
        tagger.tag([("Ada", "B-PER"), ("left", "B-ACT"), (".", "END")])


def test_a_label_that_training_met_as_a_feature_is_accepted(tagger):
    assert tagger.tag([(".", "END")]) == ["END"]


def test_one_stray_label_among_features_is_accepted(tagger):
    assert tagger.tag([("Ada", "B-PER"), ("left", "verb"), (".", "END")]) == ["B-PER", "B-ACT", "END"]
