"""Filling the cache of compiled kernels, by doing a little of each kind of work."""

import tempfile
from pathlib import Path
from typing import Any

from crftool.api.tagger import Tagger, labeller_of, load
from crftool.api.training import train
from crftool.base.settings import CRFPP, PRUNED, SEGMENTED, TEXT
from crftool.corpus.open_file import Purpose
from crftool.corpus.reader import read_batches
from crftool.corpus.reading import Reading
from crftool.corpus.text.tokeniser import Tokeniser
from crftool.kernels.runtime.jit import Mode, running
from crftool.sample import sample_path
from crftool.tagging.fit import expectation_of

PLAIN = "U0:%x[0,0]\nU1:%x[-1,0]/%x[0,1]\nB\n"
RICH = PLAIN + "U2:%lower[0,0]\nB1:%x[0,1]\n"
SENTENCE = [("The", "DT"), ("cat", "NN"), ("sleeps", "VBZ")]

# Each pair of a template and options takes a different way through the kernels.
TO_TAG_WITH: list[tuple[str, dict[str, Any]]] = [
    (PLAIN, {"min_count": 2}),
    (RICH, {}),
    (PLAIN, {"type": "neural"}),
]
TO_LEARN: list[tuple[str, dict[str, Any]]] = [
    *((PLAIN, {"learner": name}) for name in ("lbfgs", "sgd", "perceptron")),
    *((PLAIN, {"learner": name, "l1": 0.1}) for name in ("dual", "lbfgs", "sgd")),
    *((PLAIN, {"learner": name, "type": "cnf"}) for name in ("lbfgs", "sgd")),
    (PLAIN, {"sparse": True}),
    (PLAIN, {"lattice": PRUNED}),
    ("U0:%x[0,0]\n", {"type": "wsabie"}),
]


def warm_up(every_learner: bool) -> None:
    """Compile the kernels of tagging and default training or, with `every_learner`, those of all learners."""
    corpus = sample_path("train")
    with running(Mode.COMPILED), tempfile.TemporaryDirectory() as folder:
        taggers = [train(corpus, template, iterations=2, **options) for template, options in TO_TAG_WITH]
        for tagger in taggers:
            _tag_with(tagger)
        _read_and_write(taggers[0], Path(folder))
        _cut_raw_text(Path(folder))
        if every_learner:
            _learn_with_vectors(Path(folder))
            _learn_in_other_ways()


def _learn_in_other_ways() -> None:
    for template, options in TO_LEARN:
        first = train(sample_path("train"), template, iterations=2, **options)
        if options.get("lattice") == PRUNED:
            _tag_with(first)
        if "type" not in options:
            train(sample_path("test"), init=first, iterations=2, **options)


def _learn_with_vectors(folder: Path) -> None:
    corpus = sample_path("train")
    words = sorted(set(corpus.read_text("utf-8").split()))
    (folder / "vectors").write_text("".join(f"{word} 1 {len(word)}\n" for word in words), "utf-8")
    train(corpus, PLAIN, vectors=folder / "vectors", type="neural", iterations=1)


def _tag_with(tagger: Tagger) -> None:
    """Call the kernels of tagging, for one sentence and for many."""
    for sentences in ([SENTENCE], [SENTENCE] * 1000):
        tagger.chunks_batch(sentences)
    tagger.nbest(SENTENCE, 2)
    tagger.tag(SENTENCE)
    tagger.tag_batch([SENTENCE], constrain=[[None] * len(SENTENCE)], posterior=True)
    # Sentences with extreme scores take the logsumexp lattice, which always gives these tables.
    _ = next(tagger._labeller.scored(tagger._encoder.sentences([SENTENCE]))).tables


def _read_and_write(tagger: Tagger, folder: Path) -> None:
    """Call the kernels that save and load a CRF++ model, and that read separated values."""
    tagger.save(folder / "model", CRFPP)
    _tag_with(load(folder / "model"))
    (folder / "rows").write_text("The,DT,B-NP\n")
    tagger.evaluate(folder / "rows", separator=",")


def _cut_raw_text(folder: Path) -> None:
    """Call the kernels that cut raw text, and that make its spans and words."""
    line = "The cat\u00ad sleeps."  # The soft hyphen makes it take the way through normalisation.
    (folder / "lines").write_text(f"{line}\n", "utf-8")
    tagger = train(folder / "lines", input_format=SEGMENTED, iterations=1)
    for text in ("The cat", line):
        tagger.spans(text)
        tagger.segment(text)
    Tokeniser(longest_word=1).lacks_spaces(Tokeniser().split([line]).words)
    labeller = labeller_of(tagger, "utf-8")
    expected = expectation_of(labeller.model, Purpose.TAG)
    for batch in read_batches([str(folder / "lines")], Reading(input_format=TEXT), expected):
        assert batch.original
        batch.original.write(labeller.tagging(batch, with_chunks=True))
