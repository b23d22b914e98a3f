"""The spaCy component beside spaCy's own `ner`, both trained from the same .spacy files of Spanish entities.

spaCy has its recommended configuration for efficiency, no vectors, and `testa` to choose its best pass on.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import spacy
from spacy.tokens import Doc, DocBin
from spacy.training import Example

from runs import CRFTOOL, parser, print_heading, print_row, run

SPACY = [sys.executable, "-m", "spacy"]
ROUNDS = 3


def convert(source: Path, target: str) -> None:
    vocabulary, docs = spacy.blank("es").vocab, DocBin()
    for block in source.read_text("utf-8").strip().split("\n\n"):
        rows = [line.split() for line in block.splitlines()]
        docs.add(Doc(vocabulary, [row[0] for row in rows], ents=[row[-1] for row in rows]))
    docs.to_disk(target)


def words_a_second(nlp: spacy.Language, texts: list[str], are_cut: bool) -> float:
    """Time the whole pipeline or, on documents that are cut already, the component alone."""
    times = []
    for _ in range(ROUNDS):
        given = list(map(nlp.make_doc, texts)) if are_cut else texts
        began = time.perf_counter()
        words = sum(map(len, nlp.pipe(given)))
        times.append(time.perf_counter() - began)
    return words / sorted(times)[ROUNDS // 2]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--epochs", default="10", help="of spaCy's training")
    given = arguments.parse_args()
    run(*CRFTOOL, "compile", "--all")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for part in ("train", "testa", "testb"):
            convert(given.data / f"conll2002/esp.{part}", f"{part}.spacy")
        ours = run(*CRFTOOL, "learn", "-c", "train.spacy").seconds
        run(*SPACY, "init", "config", "config.cfg", "--lang", "es", "--pipeline", "ner")
        paths = "--paths.train", "train.spacy", "--paths.dev", "testa.spacy", "--output", "out"
        theirs = run(*SPACY, "train", "config.cfg", *paths, "--training.max_epochs", given.epochs).seconds
        nlp = spacy.blank("es")
        nlp.add_pipe("crftool", config={"model": "model.crf"})

        print_heading("Component", "F1", "Seconds to train", "Words a second, in the pipeline", "Alone")
        for name, pipeline, seconds in (
            ("crftool", nlp, ours),
            ("ner", spacy.load("out/model-best"), theirs),
        ):
            gold = list(DocBin().from_disk("testb.spacy").get_docs(pipeline.vocab))
            examples = [Example(Doc(pipeline.vocab, [token.text for token in doc]), doc) for doc in gold]
            f1 = 100 * pipeline.evaluate(examples)["ents_f"]
            speeds = (words_a_second(pipeline, [doc.text for doc in gold], x) for x in (False, True))
            print_row(f"`{name}`", f"{f1:.1f}", f"{seconds:.1f}", *(f"{speed:,.0f}" for speed in speeds))


if __name__ == "__main__":
    main()
