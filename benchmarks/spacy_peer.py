"""The spaCy component beside spaCy's own `ner`, both trained from the same .spacy files of Spanish entities.

spaCy has its recommended configuration for efficiency, no vectors, and `testa` to choose its best pass on.
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from runs import CRFTOOL, parser, print_heading, print_row, run

if TYPE_CHECKING:
    from spacy import Language
    from spacy.tokens import Doc

SPACY = [sys.executable, "-m", "spacy"]
DRAWS = 3


def convert(source: Path, target: str, count: int | None = None, seed: int = 0) -> None:
    """Write a file's sentences, or as many of them as benchmarks/encoder.py draws with that seed."""
    import spacy
    from spacy.tokens import Doc, DocBin
    from spacy.training import biluo_to_iob, iob_to_biluo

    blocks = source.read_text("utf-8").strip().split("\n\n")
    vocabulary, docs = spacy.blank("es").vocab, DocBin()
    for k in np.random.default_rng(seed).permutation(len(blocks))[:count] if count else range(len(blocks)):
        rows = [line.split() for line in blocks[k].splitlines()]
        # A few entities start with I-, which conlleval allows and spaCy does not.
        tags = biluo_to_iob(iob_to_biluo([row[-1] for row in rows]))
        docs.add(Doc(vocabulary, [row[0] for row in rows], ents=tags))
    docs.to_disk(target)


def train_spacy(epochs: int) -> float:
    paths = "--paths.train", "train.spacy", "--paths.dev", "testa.spacy", "--output", "out"
    return run(*SPACY, "train", "config.cfg", *paths, "--training.max_epochs", epochs).seconds


def with_component(model: str) -> "Language":
    import spacy

    nlp = spacy.blank("es")
    nlp.add_pipe("crftool", config={"model": model})
    return nlp


def docs_of(part: str, nlp: "Language") -> list["Doc"]:
    from spacy.tokens import DocBin

    return list(DocBin().from_disk(f"{part}.spacy").get_docs(nlp.vocab))


def f1_of(nlp: "Language") -> float:
    from spacy.tokens import Doc
    from spacy.training import Example

    examples = [Example(Doc(nlp.vocab, [token.text for token in doc]), doc) for doc in docs_of("testb", nlp)]
    return 100 * nlp.evaluate(examples)["ents_f"]


def words_a_second(nlp: "Language", texts: list[str], are_cut: bool) -> float:
    """Time the whole pipeline or, on documents that are cut already, the component alone."""
    given = list(map(nlp.make_doc, texts)) if are_cut else texts
    began = time.perf_counter()
    return sum(map(len, nlp.pipe(given))) / (time.perf_counter() - began)


def speeds_of(load: Callable[[], "Language"], sentences: int | None = None) -> list[str]:
    """Each is of a new pipeline on the test text, once it has been through the development text."""
    speeds = []
    for are_cut in (False, True):
        nlp = load()
        warm_up = [doc.text for doc in docs_of("testa", nlp)]
        words_a_second(nlp, warm_up[:sentences], are_cut)
        speeds.append(words_a_second(nlp, [doc.text for doc in docs_of("testb", nlp)][:sentences], are_cut))
    return [f"{speed:,.0f}" for speed in speeds]


def main() -> None:
    import spacy

    arguments = parser(__doc__)
    arguments.add_argument("--few", action="store_true", help="also train spaCy on 100 and 300 sentences")
    arguments.add_argument("--encoder", help="also time a model with this encoder")
    given = arguments.parse_args()
    corpus = given.data / "conll2002"
    run(*CRFTOOL, "compile", "--all")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for part in ("train", "testa", "testb"):
            convert(corpus / f"esp.{part}", f"{part}.spacy")
        run(*SPACY, "init", "config", "config.cfg", "--lang", "es", "--pipeline", "ner")
        ours, theirs = partial(with_component, "model.crf"), partial(spacy.load, "out/model-best")

        print_heading("Component", "F1", "Seconds to train", "Words a second, in the pipeline", "Alone")
        seconds = run(*CRFTOOL, "learn", "-c", "train.spacy").seconds
        print_row("`crftool`", f"{f1_of(ours()):.1f}", f"{seconds:.1f}", *speeds_of(ours))
        seconds = train_spacy(epochs=10)
        print_row("`ner`", f"{f1_of(theirs()):.1f}", f"{seconds:.1f}", *speeds_of(theirs))
        if given.encoder:
            convert(corpus / "esp.train", "train.spacy", 20)
            run(*CRFTOOL, "learn", "-c", "train.spacy", "--encoder", given.encoder)
            print_row("`crftool`, with the encoder", "", "", *speeds_of(ours, sentences=200))
        for count in (100, 300) if given.few else ():
            scores = []
            for seed in range(DRAWS):
                convert(corpus / "esp.train", "train.spacy", count, seed)
                train_spacy(epochs=30)
                scores.append(f1_of(theirs()))
            print_row(f"`ner`, on {count} sentences", f"{np.mean(scores):.1f}")


if __name__ == "__main__":
    main()
