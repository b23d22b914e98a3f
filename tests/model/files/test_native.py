"""What our own format promises: sharing, replacing, pruning, and keeping the text to itself."""

import mmap
import os
import pickle
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

import crftool
from crftool.base import mapped_file
from crftool.base.settings import PRUNE_BELOW
from crftool.corpus.text.strings import Strings, StringSet
from crftool.model.files import crfpp, native
from crftool.model.files.catalogue import load_model

from support import MIXED, SMALL, TEST, scores, sentences_of, write

SENTENCES = sentences_of(TEST.read_text())


@pytest.fixture
def mapped(chunker, tmp_path, monkeypatch):
    """A tagger whose model is treated as a large one, and its path."""
    monkeypatch.setattr(mapped_file, "SMALL_BYTES", 0)
    path = Path(shutil.copy(chunker, tmp_path / "served.crf"))
    return crftool.load(path), path


def test_attributes_index_and_weights_are_used_where_they_lie(mapped):
    model = load_model(mapped[1])
    index = model.features.nodes.index
    for array in (index.data, index.bounds, index.slots, model.nodes.storage):
        assert isinstance(array.base.base.obj, mmap.mmap) and array.ctypes.data % 64 == 0
    assert zipfile.ZipFile(mapped[1]).testzip() is None


def test_touching_replacing_or_deleting_a_model_disturbs_no_tagger(mapped):
    tagger, path = mapped
    expected = tagger.tag_batch(SENTENCES)
    for change in (
        lambda: os.utime(path, (1, 1)),
        lambda: crftool.train(TEST, SMALL).save(path),
        path.unlink,
    ):
        change()
        assert tagger.tag_batch(SENTENCES) == expected
        assert tagger.tag(SENTENCES[0]) == pickle.loads(pickle.dumps(tagger)).tag(SENTENCES[0]) == expected[0]


def test_a_saved_model_knows_how_large_its_values_were(cli):
    lines = [[({"bias": 1, "y": y}, "head" if y < 3000 else "foot")] for y in range(0, 7000, 50)]
    crftool.train(lines).save("lines.crf")
    cli.ok("convert", "lines.crf", "small.crf", "--prune")
    assert crftool.load("small.crf").tag([{"bias": 1, "y": 500}, {"bias": 1, "y": 6000}]) == ["head", "foot"]


def test_a_text_model_has_the_mode_of_the_binary_one(cli):
    Path(write("model", "")).chmod(0o600)
    cli.ok("crf_learn", "-t", "-m1", write("t", SMALL), TEST, "model")
    assert Path("model.txt").stat().st_mode & 0o777 == 0o600


def test_a_small_model_may_even_be_written_into(tmp_path):
    crftool.train(TEST, SMALL).save(path := tmp_path / "small.crf")
    tagger = crftool.load(path)
    expected = tagger.tag_batch(SENTENCES)
    path.write_bytes(b"")
    assert tagger.tag_batch(SENTENCES) == expected


def test_a_fault_of_ours_is_not_reported_as_damage(chunker, monkeypatch):
    monkeypatch.setattr(native, "check_weights", lambda weights: weights.no_such_attribute)
    with pytest.raises(AttributeError):
        crftool.load(chunker)


def orders_shown(sentences, folder):
    """Everything in which a model trained on these lists its attributes."""
    tagger = crftool.train(sentences, MIXED, iterations=1)
    tagger.save(folder / "native")
    tagger.save(folder / "crfpp", "crfpp")
    tagger.save(folder / "text", "crfpp-text")
    with zipfile.ZipFile(folder / "native") as archive:
        shown = [archive.read(f"{kind}/{name}") for kind in ("nodes", "edges") for name in ("text", "slots")]
    for name, read in (("crfpp", crfpp.read_binary), ("text", crfpp.read_text)):
        with (folder / name).open("rb") as file:
            contents = read(file)
        shown.append((contents.keys.as_bytes(), contents.offsets.tolist()))
    X = [[{"word": row[0]} for row in rows] for rows in sentences]
    estimator = crftool.CRF(max_iterations=1).fit(X, [[row[-1] for row in rows] for rows in sentences])
    unpickled = pickle.loads(pickle.dumps(tagger))._model.features.nodes.strings.as_texts()
    return [*shown, estimator.attributes_, unpickled]


def test_the_order_of_attributes_tells_nothing_of_the_text(tmp_path):
    assert orders_shown(SENTENCES, tmp_path) == orders_shown(SENTENCES[::-1], tmp_path)


def test_nor_does_the_order_of_those_that_share_a_hash():
    items = [b"%d" % n for n in range(300_000)]
    sets = [StringSet(Strings.of_bytes(order)) for order in (items, items[::-1])]
    slots = sets[0].index.slots
    assert len(np.unique(slots[slots != 0] >> 32)) < len(items)
    first, second = (each.strings.take(each.hash_order()).as_bytes() for each in sets)
    assert first == second


@pytest.mark.parametrize(("size", "share"), [([], 0.6), (["0.02"], 0.5), (["1e-30"], 1)])
def test_pruning_drops_exactly_the_small_weights_and_says_so(cli, chunker, size, share):
    def weights(path):
        model = load_model(path)
        names, (attributes, cells, values) = model.features.nodes.strings.as_texts(), model.nodes.entries()
        return {(names[a], cell): value for a, cell, value in zip(attributes, cells, values, strict=True)}

    said = cli.ok("convert", "--prune", *size, chunker, "small.crf").err
    threshold = float(size[0]) if size else PRUNE_BELOW
    assert weights("small.crf") == {key: w for key, w in weights(chunker).items() if abs(w) >= threshold}
    before, after = chunker.stat().st_size, Path("small.crf").stat().st_size
    assert f"from {before:,} bytes to {after:,}" in said
    assert after < share * before + 100
    assert scores(cli, "-m", "small.crf", TEST)["f1"] > scores(cli, "-m", chunker, TEST)["f1"] - 0.02


@pytest.mark.parametrize(("size", "cause"), [("0", "above 0"), ("-1", "above 0"), ("1000", "no weight")])
def test_a_senseless_size_is_refused(cli, chunker, size, cause):
    assert cause in cli.refused("convert", chunker, "small.crf", "--prune", size)
