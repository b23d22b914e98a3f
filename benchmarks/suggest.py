"""Learning curves on Spanish entities: sentences chosen by `suggest`, against sentences chosen at random.

The training file is the pool, and its labels stand in for an annotator. Both ways start from the same
random sentences, and each round trains a new model with the default options.
"""

import random

import numpy as np

import crftool

from runs import parser, print_heading, print_row

ROUND = 50  # sentences
MARKS = (5_000, 10_000, 15_000, 20_000, 24_000, 40_000)  # tokens


def tokens_in(sentences: list) -> int:
    return sum(map(len, sentences))


def within(sentences: list, tokens: int) -> list:
    """The most from the start that have no more tokens than that."""
    return sentences[: np.searchsorted(np.cumsum([len(each) for each in sentences]), tokens, side="right")]


def suggested(shuffled: list, tokens: int) -> list:
    """In the order in which they would be labelled."""

    def unlabelled(sentences: list) -> list:
        return [tuple(row[:-1] for row in rows) for rows in sentences]

    pool = unlabelled(shuffled)
    answers, labelled = dict(zip(pool, shuffled, strict=True)), shuffled[:ROUND]
    while tokens_in(labelled) < tokens:
        chosen = crftool.suggest(crftool.train(labelled), pool, ROUND, skip=unlabelled(labelled))
        labelled += [answers[tuple(each.rows)] for each in chosen]
    return labelled


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    arguments.add_argument("--test", default="esp.testb")
    given = arguments.parse_args()
    folder = given.data / "conll2002"
    blocks = (folder / "esp.train").read_text("utf-8").split("\n\n")
    corpus = [
        [tuple(line.split()) for line in block.split("\n") if line] for block in blocks if block.strip()
    ]

    def curve(order: list) -> list[float]:
        return [100 * crftool.train(within(order, mark)).evaluate(folder / given.test).f1 for mark in MARKS]

    curves: dict[str, list] = {"At random": [], "By `suggest`": []}
    for seed in given.seeds:
        shuffled = random.Random(seed).sample(corpus, len(corpus))
        curves["At random"].append(curve(shuffled))
        curves["By `suggest`"].append(curve(suggested(shuffled, MARKS[-1])))
    print_heading("Tokens", *curves)
    for k, mark in enumerate(MARKS):
        scores = [np.array(runs)[:, k] for runs in curves.values()]
        print_row(f"{mark:,}", *(f"{x.mean():.1f} ({x.min():.1f} to {x.max():.1f})" for x in scores))


if __name__ == "__main__":
    main()
