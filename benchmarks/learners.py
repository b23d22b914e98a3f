"""The default learner against L-BFGS, on problems of different kinds that are made from CoNLL-2000.

Times are of training alone, on two threads, to the higher of the two learners' last objectives.
"""

import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from crftool.base.settings import Settings
from crftool.corpus.sentences import Sentences
from crftool.corpus.text.strings import Strings, StringSet
from crftool.features.template_files import load_template
from crftool.kernels.lattices.gold import UNKNOWN, Targets
from crftool.kernels.lattices.scoring import Bags
from crftool.learning.data.loading import prepare
from crftool.learning.data.task import Task
from crftool.learning.run import Training

from runs import parser, print_heading, print_row

PARAGRAPH = 8  # sentences


def task_of(sentences: list, template: str, joined: int = 1) -> Task:
    documents = [
        [row for rows in sentences[k : k + joined] for row in rows] for k in range(0, len(sentences), joined)
    ]
    return prepare(Sentences.of(documents), load_template(template), Settings())


def letters(rows: list) -> list:
    """A row for each letter, labelled by whether it begins a word."""
    return [(letter, "I" if place else "B") for word, *_ in rows for place, letter in enumerate(word)]


def with_values(task: Task, columns: np.ndarray) -> Task:
    """With a real-valued attribute for each of the columns [N, k]."""
    nodes, (tokens, count) = task.data.nodes, columns.shape
    attributes = StringSet(task.features.nodes.strings)
    new_ids = attributes.add(Strings.of(f"value {k}" for k in range(count)))
    places = np.repeat(nodes.starts[1:], count)
    nodes = Bags(
        nodes.starts + count * np.arange(tokens + 1),
        np.insert(nodes.ids, places, np.tile(new_ids, tokens)),
        np.insert(np.ones(len(nodes.ids), np.float32), places, columns.ravel()),
    )
    return replace(
        task, features=replace(task.features, nodes=attributes), data=replace(task.data, nodes=nodes)
    )


def problems(sentences: list) -> Iterator[tuple[str, Task, Settings]]:
    usual, chunking, random = Settings(threads=2), task_of(sentences, "chunking"), np.random.default_rng(0)
    yield "Sentences", chunking, usual
    for size in (25, 100, 1000):
        yield f"Documents of {size:,} sentences", task_of(sentences, "chunking", size), usual
    yield "One sequence", task_of(sentences, "chunking", len(sentences)), usual
    yield "Segmenting paragraphs", task_of(list(map(letters, sentences)), "segmentation", PARAGRAPH), usual
    lengths = np.array([len(row[0]) for rows in sentences for row in rows])
    years = random.integers(1990, 2021, len(lengths))
    yield "Unscaled values", with_values(chunking, np.column_stack([1e6 * lengths, years])), usual
    gold = np.where(random.random(len(lengths)) < 0.5, np.int32(UNKNOWN), chunking.data.targets.codes)
    yield (
        "Half the labels unknown",
        replace(chunking, data=replace(chunking.data, targets=Targets(gold))),
        usual,
    )
    yield "`--l1 0.25 --l2 0.25`", chunking, replace(usual, l1=0.25, l2=0.25)
    yield "`--l1 0.5`", chunking, replace(usual, l1=0.5)


def curve(task: Task, settings: Settings) -> list[tuple[int, float, float]]:
    """Each pass's number, seconds and objective."""
    Training(task, replace(settings, iterations=1)).finish()  # compile first
    began = time.perf_counter()
    return [(step.number, time.perf_counter() - began, step.objective) for step in Training(task, settings)]


def race(name: str, task: Task, settings: Settings) -> None:
    curves = [curve(task, replace(settings, learner=learner)) for learner in ("auto", "lbfgs")]
    goal = max(points[-1][2] for points in curves)
    reached = [next(point for point in points if point[2] <= goal) for points in curves]
    print_row(name, f"{goal:,.1f}", *(f"{passes} passes, {seconds:.1f} s" for passes, seconds, _ in reached))


def main() -> None:
    text = (parser(__doc__).parse_args().data / "conll2000/train.txt").read_text()
    sentences = [[line.split() for line in block.splitlines()] for block in text.strip().split("\n\n")]
    print_heading("Problem", "Objective", "`auto`", "`lbfgs`")
    for problem in problems(sentences):
        race(*problem)


if __name__ == "__main__":
    main()
