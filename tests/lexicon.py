"""A made-up language in which only a word's vector says what kind of thing it names."""

import numpy as np

KINDS = ("PER", "LOC", "O")
DIMENSIONS = 12
WORDS_OF_A_KIND = 200

_random = np.random.default_rng(0)
_spellings = ["".join(_random.choice(list("abcdeñ"), 9)) for _ in range(len(KINDS) * WORDS_OF_A_KIND)]
KIND_OF = {word: KINDS[k % len(KINDS)] for k, word in enumerate(_spellings)}
_centres = dict(zip(KINDS, _random.normal(0, 1, (len(KINDS), DIMENSIONS)), strict=True))
# In 64ths, which every format holds exactly.
VECTORS = {
    word: np.round(64 * (_centres[kind] + _random.normal(0, 0.2, DIMENSIONS))) / 64
    for word, kind in KIND_OF.items()
}


def _sentences(words, count):
    return [
        [
            (word, "O" if KIND_OF[word] == "O" else f"B-{KIND_OF[word]}")
            for word in _random.choice(words, 6).tolist()
        ]
        for _ in range(count)
    ]


SEEN, UNSEEN = _sentences(_spellings[:300], 120), _sentences(_spellings[300:], 40)  # they share no word


def as_columns(sentences):
    return "".join("".join(" ".join(row) + "\n" for row in rows) + "\n" for rows in sentences)


def as_text(vectors=VECTORS, has_header=True):
    lines = [f"{word} {' '.join(map(str, vector))}\n" for word, vector in vectors.items()]
    return (f"{len(vectors)} {DIMENSIONS}\n" * has_header + "".join(lines)).encode()


def as_binary(vectors=VECTORS, ending=b"\n"):
    records = [f"{word} ".encode() + np.array(x, "<f4").tobytes() + ending for word, x in vectors.items()]
    return f"{len(vectors)} {DIMENSIONS}\n".encode() + b"".join(records)
