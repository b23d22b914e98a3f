"""What half the labels are worth: 300 Spanish sentences, and 2,000 more with labels hidden at random."""

import random

import crftool

from runs import parser, print_heading, print_row

FULL, MORE, DRAWS = 300, 2000, 3


def hide_half(sentences: list, seed: int) -> list:
    draw = random.Random(seed).random
    return [[[*row[:-1], "_"] if draw() < 0.5 else row for row in rows] for rows in sentences]


def main() -> None:
    folder = parser(__doc__).parse_args().data / "conll2002"
    blocks = (folder / "esp.train").read_text("utf-8").split("\n\n")
    sentences = [[line.split() for line in block.splitlines()] for block in blocks[: FULL + MORE]]
    full, more = sentences[:FULL], sentences[FULL:]

    def f1(corpus: list) -> float:
        return 100 * crftool.train(corpus, "ner").evaluate(folder / "esp.testb").f1

    low, high = f1(full), f1(full + more)
    print_heading("The 2,000 sentences are", "F1", "Share of the gap")
    print_row("Left out", f"{low:.1f}", "")
    for seed in range(DRAWS):
        reached = f1(full + hide_half(more, seed))
        print_row(
            f"Half labelled, draw {seed + 1}", f"{reached:.1f}", f"{(reached - low) / (high - low):.0%}"
        )
    print_row("Fully labelled", f"{high:.1f}", "")


if __name__ == "__main__":
    main()
