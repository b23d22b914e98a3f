"""What a pretrained encoder gains from few labelled Spanish sentences, and how much of it a student keeps."""

import numpy as np

import crftool

from runs import parser, print_heading, print_row

ENCODER = "google-bert/bert-base-multilingual-cased"
DRAWS = 3


def sentences_in(path):
    blocks = path.read_text("utf-8").split("\n\n")
    return [[line.split() for line in block.splitlines()] for block in blocks if block.strip()]


def models_of(labelled, pool, vectors):
    """Yield the model of each column of the table."""
    yield crftool.train(labelled)
    teacher = crftool.train(labelled, encoder=ENCODER)
    yield teacher
    yield crftool.distill(teacher, pool, corpus=labelled).tagger
    if vectors:
        yield crftool.distill(teacher, pool, corpus=labelled, vectors=vectors, type="neural").tagger


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--test", default="esp.testa", help="a file of the corpus's folder to score on")
    arguments.add_argument("--vectors", type=crftool.load_vectors, help="Spanish ones, for a second student")
    given = arguments.parse_args()
    train, test = sentences_in(given.data / "conll2002/esp.train"), given.data / "conll2002" / given.test

    second_student = ["Student with vectors"] if given.vectors else []
    print_heading("Labelled sentences", "Plain CRF", "Encoder", "Student", *second_student)
    for count in (100, 300):
        scores = []
        for seed in range(DRAWS):
            order = np.random.default_rng(seed).permutation(len(train))
            labelled = [train[k] for k in order[:count]]
            pool = [[row[:-1] for row in train[k]] for k in sorted(order[count:])]
            scores.append([model.evaluate(test).f1 for model in models_of(labelled, pool, given.vectors)])
        print_row(str(count), *(f"{100 * f1:.1f}" for f1 in np.mean(scores, axis=0)))


if __name__ == "__main__":
    main()
