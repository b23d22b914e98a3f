from collections import Counter

import numpy as np
import pytest

import crftool
from crftool.api.training import program_inputs, reading_and_settings
from crftool.base.arrays import grouped, offsets_of
from crftool.corpus.labels.chunks import Chunking
from crftool.learning.data.augmentation import with_mentions_replaced
from crftool.learning.data.loading import load_task

from support import CASES, TRAIN, write

NAMES = CASES / "same/clean.txt"
SCHEMES = {
    "iob2": ["B-P I-P O B-L", "O O", "B-L B-L I-L O B-P", "B-P I-P I-P"],
    "iob1": ["I-P I-P O I-L", "O O", "I-L B-L I-L O I-P", "I-P B-P I-P"],
    "ioe1": ["I-P I-P O I-L", "O O", "E-L I-L I-L O I-P", "I-P E-P I-P"],
    "iobes": ["B-P E-P O S-L", "O O", "S-L B-L E-L O S-P", "B-P I-P E-P"],
}


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_copy_has_the_same_outline_and_the_corpus_the_same_mentions(scheme):
    sentences = [text.split() for text in SCHEMES[scheme]]
    names = sorted({label for labels in sentences for label in labels})
    states = np.array([names.index(label) for labels in sentences for label in labels])
    chunking, offsets = Chunking(names), offsets_of(list(map(len, sentences)))
    original = chunking.chunks(states, offsets)
    orders = set()
    for seed in range(20):
        tokens, lengths = with_mentions_replaced(chunking, states, offsets, np.random.default_rng(seed))
        copied = chunking.chunks(states[tokens], offsets_of(lengths))
        assert len(lengths) == 3 and copied.types == original.types
        mentions = zip(tokens[copied.firsts], tokens[copied.lasts], strict=True)
        assert Counter(mentions) == Counter(zip(original.firsts, original.lasts, strict=True))
        orders.add(tuple(tokens))
    assert len(orders) > 1


def task_of(corpus, **options):
    reading, settings = reading_and_settings(options, None)
    return load_task(program_inputs(corpus, "U0:%x[0,0]\nB\n", reading, None), settings)[0]


def test_copies_add_no_attributes_and_each_word_keeps_its_label():
    plain, task = task_of(NAMES), task_of(NAMES, augment=2)
    assert plain.copies is None and task.features.attribute_count == plain.features.attribute_count
    pairs = [set(zip(each.nodes.ids, each.targets.codes, strict=True)) for each in (task.copies, task.data)]
    assert pairs[0] <= pairs[1]
    trained = crftool.train(NAMES, augment=2).training
    assert trained["sentences"] == len(task.data) + len(task.copies)


def test_a_sentence_with_an_unknown_label_is_not_copied():
    corpus = [[["Ann", "B-P"], ["ran", "O"]], [["Bo", "B-P"], ["Li", "?"], ["sat", "O"]]]
    task = task_of(corpus, augment=1, unknown="?")
    assert grouped(task.copies.nodes.ids.tolist(), task.copies.offsets.tolist()) == [
        task.data.nodes.ids[:2].tolist()
    ]


def test_a_student_gets_copies_of_names_but_not_of_phrases(cli, recogniser, chunker):
    assert "names swapped" in cli.ok("distill", "-m", recogniser, NAMES, "-o", "a").err
    assert "names swapped" not in cli.ok("distill", "-m", recogniser, NAMES, "-o", "a", "--augment", 0).err
    assert "names swapped" not in cli.ok("distill", "-m", chunker, TRAIN, "-o", "a").err


def test_labels_without_chunks_are_refused(cli):
    corpus = write("tags.txt", "a DT\ncat NN\n\na DT\ndog NN\n")
    assert "with chunks" in cli.refused("learn", "-q", "-c", corpus, "--augment", 1)
