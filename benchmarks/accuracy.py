"""Accuracy, time and size of each type of model, learner and bundled template."""

import os
import re
import tempfile
from pathlib import Path

from runs import CRFTOOL, HERE, parser, print_heading, print_row, records, run, scores

CORPORA = {
    "conll2000": ("train.txt", "test.txt"),
    "conll2002": ("esp.train", "esp.testb"),
    "brown": ("train.txt.gz", "test.txt.gz"),
    "ud-english-ewt": ("dev.conllu", "test.conllu"),
}
RUNS = [
    ("conll2000", "-t chunking"),
    ("conll2000", "-t chunking --learner sgd --iter 10"),
    ("conll2000", "-t chunking --learner mira"),
    ("conll2000", "-t chunking --learner pa"),
    ("conll2000", "-t chunking --learner arow"),
    ("conll2000", "-t chunking --learner perceptron"),
    ("conll2000", "-t chunking --l1 0.25 --l2 0.25"),
    ("conll2000", "-t chunking --l1 0.5"),
    ("conll2000", "-t chunking --type cnf -f 3"),
    ("conll2000", "-t chunking --type cnf -f 3 --learner sgd --iter 1"),
    ("conll2000", "-t chunking-bigram --type cnf -f 3 --learner sgd --iter 1"),
    ("conll2000", "-t chunking --type neural"),
    ("conll2000", ""),
    ("conll2000", "-t chunking-rich --scheme iobes"),
    ("conll2002", "-t ner --l2 0.3"),
    ("ud-english-ewt", ""),
    ("brown", "-t pos-without-B -f 2"),
    ("brown", "-t pos-without-B -f 2 --type wsabie"),
]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--only", default="", help="run the rows whose corpus or options hold this text")
    given = arguments.parse_args()
    print_heading("Corpus", "Options", "Weights", "MB", "Seconds", "Accuracy", "F1", "In top 5")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("pos-without-B").write_text((HERE.parent / "templates/pos").read_text().replace("\nB\n", "\n"))
        Path("tiny").write_text("a b B-X\nc d O\n")
        for corpus, options in RUNS:
            if given.only not in f"{corpus} {options}" or not (given.data / corpus).exists():
                continue
            train, test = CORPORA[corpus]
            run(*CRFTOOL, "learn", "-c", "tiny", *re.sub(r"-f \d", "", options).split())  # compile first
            finished = run(
                *CRFTOOL,
                "learn",
                "-c",
                given.data / corpus / train,
                "--log",
                "log",
                *options.split(),
            )
            report = scores(given.data / corpus / test, *(["--top", 5] if corpus == "brown" else []))
            shares = (
                report["accuracy"],
                report["unit"] == "chunk" and report["f1"],
                report.get("top", {}).get("recall"),
            )
            sizes = (
                f"{records(Path('log'))[-1]['weights']:,}",
                f"{Path('model.crf').stat().st_size / 1e6:.1f}",
            )
            print_row(
                corpus,
                f"`{options}`" if options else "none",
                *sizes,
                f"{finished.seconds:.1f}",
                *(f"{100 * x:.2f}" if x else "" for x in shares),
            )


if __name__ == "__main__":
    main()
