"""Train python-crfsuite on a template's attributes; print the seconds and the curve of its objective.

Usage: crfsuite_peer.py TEMPLATE TRAIN DENSE PASSES [TEST]
"""

import json
import sys
import time
from itertools import pairwise
from pathlib import Path

import pycrfsuite

from crftool.corpus.whole import read_corpus
from crftool.features.feature_map import FeatureMap
from crftool.features.template_files import load_template


def expanded(template, path):
    """Each sentence's attribute strings, and its labels."""
    corpus = read_corpus([path])
    features, data, _ = FeatureMap(load_template(template)).extended(corpus, 1)
    names, labels = features.nodes.strings.as_texts(), corpus.columns[-1].texts()
    for start, end in pairwise(data.offsets):
        bounds = pairwise(data.nodes.starts[start : end + 1])
        yield [[names[a] for a in data.nodes.ids[first:last]] for first, last in bounds], labels[start:end]


class Trainer(pycrfsuite.Trainer):
    def message(self, message):
        if message.startswith("Loss:"):
            self.curve.append((time.perf_counter() - self.began, float(message.split()[1])))


def main(template, train, dense, passes, test):
    trainer = Trainer()
    for attributes, labels in expanded(template, train):
        trainer.append(attributes, labels)
    every = dense == "1"
    trainer.set_params(
        {
            "c2": 0.5,
            "max_iterations": passes,
            "feature.possible_states": every,
            "feature.possible_transitions": every,
        }
    )
    trainer.curve, trainer.began = [], time.perf_counter()
    trainer.train("crfsuite.model")
    seconds = time.perf_counter() - trainer.began
    if test:
        tagger = pycrfsuite.Tagger()
        tagger.open("crfsuite.model")
        blocks = (
            zip(labels, tagger.tag(attributes), strict=True)
            for attributes, labels in expanded(template, test)
        )
        Path("crfsuite.out").write_text(
            "\n".join("".join(f"{a} {b}\n" for a, b in block) for block in blocks)
        )
    print(json.dumps([seconds, trainer.curve]))


if __name__ == "__main__":
    main(*sys.argv[1:])
