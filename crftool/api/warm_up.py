"""Compiling ahead of time, for the cache or for a wheel, by doing a little of each kind of work."""

import importlib
import pkgutil
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from crftool import kernels
from crftool.api.tagger import Tagger, labeller_of, load
from crftool.api.training import train
from crftool.base.progress import waiting_for
from crftool.base.settings import CRFPP, CRFSUITE, PRUNED, SEGMENTED, TEXT
from crftool.corpus.open_file import Purpose
from crftool.corpus.reader import read_batches
from crftool.corpus.reading import Reading
from crftool.corpus.text.tokeniser import Tokeniser
from crftool.kernels.runtime import cache, loader
from crftool.kernels.runtime.jit import Kernel, Mode, running
from crftool.kernels.runtime.machine_code import LEVELS, Processor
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
    with (
        running(Mode.COMPILED),
        tempfile.TemporaryDirectory() as name,
        waiting_for("Compiling in all") as show,
    ):
        steps = [partial(_learn_and_tag, template, options) for template, options in TO_TAG_WITH]
        steps += [
            partial(step, Path(name))
            for step in (_read_and_write, _cut_raw_text, _tag_attributes, _tag_with_parts)
        ]
        if every_learner:
            steps.append(partial(_learn_with_vectors, Path(name)))
            steps += [partial(_learn_twice, template, options) for template, options in TO_LEARN]
        for done, step in enumerate(steps, 1):
            step()
            show(done / len(steps))


def prebuild(folder: Path) -> None:
    """Fill a folder with the code of all kernels, for each level of x86-64. This must be such a machine."""
    warm_up(every_learner=True)
    folder.mkdir()
    for processor in map(Processor, LEVELS):
        for kernel in all_kernels():
            for types in kernel.linked:
                cache.save(
                    kernel.name, types, processor, loader.translate(kernel.name, types, processor), folder
                )


def all_kernels() -> set[Kernel]:
    names = [each.name for each in pkgutil.walk_packages(kernels.__path__, f"{kernels.__name__}.")]
    modules = [importlib.import_module(name) for name in names if ".runtime" not in name]
    return {each for module in modules for each in vars(module).values() if isinstance(each, Kernel)}


def _learn_and_tag(template: str, options: dict[str, Any]) -> None:
    _tag_with(train(sample_path("train"), template, iterations=2, **options))


def _learn_twice(template: str, options: dict[str, Any]) -> None:
    """Call the kernels of a learner, from the start and, if it can, from an earlier model."""
    first = train(sample_path("train"), template, iterations=2, **options)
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
    tagger.chunks(SENTENCE, threshold=0.1)
    tagger.nbest(SENTENCE, 2)
    tagger.tag(SENTENCE)
    tagger.tag_batch([SENTENCE], constrain=[[None] * len(SENTENCE)], posterior=True)
    # Sentences with extreme scores take the logsumexp lattice, which always gives these tables.
    _ = next(tagger._labeller.scored(tagger._encoder.sentences([SENTENCE]))).tables


def _read_and_write(folder: Path) -> None:
    """Call the kernels that save and load a CRF++ model, and that read separated values."""
    tagger = train(sample_path("train"), PLAIN, iterations=2)
    tagger.save(folder / "model", CRFPP)
    _tag_with(load(folder / "model"))
    (folder / "rows").write_text("The,DT,B-NP\n")
    tagger.evaluate(folder / "rows", separator=",")


def _tag_attributes(folder: Path) -> None:
    """Call the kernels of a model whose tokens come with their attributes, as in CRFsuite."""
    (folder / "items").write_text("B\tword=The\nI\tword=cat\tsize:3\n\n")
    tagger = train(folder / "items", input_format=CRFSUITE, iterations=1)
    sentence = [{"word": "The"}, {"word": "cat", "size": 3.0}]
    for _ in range(2):  # The first call of a tagger may go as a batch.
        tagger.tag(sentence)
    tagger.tag_batch([sentence])


def _tag_with_parts(folder: Path) -> None:
    """Call the kernels of a pruned lattice, and of labels that have parts."""
    (folder / "parts").write_text("The DT DET|Case=Nom\ncat NN NOUN|Case=Nom\nsleeps VBZ VERB\n\n")
    _tag_with(train(folder / "parts", PLAIN, lattice=PRUNED, iterations=1))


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
