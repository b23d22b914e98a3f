"""Write a chunking corpus of any size, whose vocabulary keeps growing as that of real text does.

Usage: made_up_text.py TRAIN MILLIONS_OF_TOKENS OUTPUT

Its sentences have the tags and labels of TRAIN's. Each word is drawn afresh from the tokens with the same
tag and label, so pairs of words repeat less than in real text. A rare word stands for a family of variants
with Zipf's frequencies, which makes the vocabulary grow as tokens ** (1 / ZIPF): Heaps's law.
"""

import sys
from pathlib import Path

import numpy as np

ZIPF = 1.6
RARE = 2  # occurrences


def main(train: str, millions: str, output: str) -> None:
    sentences = [block.splitlines() for block in Path(train).read_text().strip().split("\n\n")]
    words, rests = zip(*(line.split(" ", 1) for lines in sentences for line in lines), strict=True)
    endings = [ending for lines in sentences for ending in ["\n"] * (len(lines) - 1) + ["\n\n"]]
    _, word_numbers, word_counts = np.unique(words, return_inverse=True, return_counts=True)
    _, classes, sizes = np.unique(rests, return_inverse=True, return_counts=True)
    by_class, firsts = np.argsort(classes), np.cumsum(sizes) - sizes

    random, vocabulary = np.random.default_rng(0), set()
    with Path(output).open("w") as file:
        for _ in range(round(1e6 * float(millions) / len(words))):
            drawn = by_class[firsts[classes] + random.integers(sizes[classes])]
            variants = np.where(word_counts[word_numbers[drawn]] <= RARE, random.zipf(ZIPF, len(drawn)), 1)
            text = [
                words[token] if variant == 1 else f"{words[token]}~{variant}"
                for token, variant in zip(drawn.tolist(), variants.tolist(), strict=True)
            ]
            vocabulary.update(text)
            file.write("".join(map("{} {}{}".format, text, rests, endings)))
    print(f"{len(vocabulary):,} different words")


if __name__ == "__main__":
    main(*sys.argv[1:])
