"""Corpora that do not fit in the memory given: whole processes, on two threads."""

import os
import sys
import tempfile
from pathlib import Path

from runs import CRFTOOL, HERE, parser, print_heading, print_row, records, repeated, run


def learn(name: str, corpus: Path, options: str) -> None:
    finished = run(
        *CRFTOOL, "learn", "-t", "chunking", "-c", corpus, "--threads", 2, "--log", "log", *options.split()
    )
    last = records(Path("log"))[-1]
    sizes = f"{last['tokens']:,}", f"{last['weights']:,}", last["passes"]
    seconds = (
        f"{finished.seconds:.1f}",
        f"{finished.cpu_seconds:.1f}",
        f"{last['seconds'] / last['passes']:.2f}",
    )
    print_row(name, f"`{options}`", *sizes, *seconds, f"{finished.peak_mb:,.0f}", f"{last['objective']:,.0f}")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument(
        "--millions",
        type=int,
        nargs="+",
        help="of tokens of made-up text, in place of CoNLL-2000 twenty times",
    )
    given = arguments.parse_args()
    train = given.data / "conll2000/train.txt"
    print_heading(
        "Corpus",
        "Options",
        "Tokens",
        "Weights",
        "Passes",
        "Seconds",
        "Of CPU",
        "A pass",
        "Peak MB",
        "Objective",
    )
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        run(*CRFTOOL, "learn", "-t", "chunking", "-c", train, "--iter", 1)  # compile first
        if given.millions:
            for millions in given.millions:
                made = run(sys.executable, HERE / "made_up_text.py", train, millions, "text")
                learn(f"Made up, with {made.lines[-1][1].strip()}", Path("text"), "-f 5 --memory 4G")
        else:
            for options in ("--l2 20", "--l2 20 --memory 600M"):
                learn("CoNLL-2000 twenty times", repeated(train, Path("twenty"), 20), options)


if __name__ == "__main__":
    main()
