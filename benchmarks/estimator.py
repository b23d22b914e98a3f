"""crftool.CRF against sklearn_crfsuite.CRF on Spanish named entities, with the usual dict features."""

import time
from pathlib import Path
from typing import ClassVar

import sklearn_crfsuite

import crftool
from crftool import pycrfsuite

from runs import parser, print_heading, print_row

SETTINGS = [{}, {"c1": 0.1, "c2": 0.1, "all_possible_transitions": True, "max_iterations": 100}]


def features(rows, t):
    word = rows[t][0]
    token = {
        "bias": 1.0,
        "suffix3": word[-3:],
        "suffix2": word[-2:],
        "digit": word.isdigit(),
        "first": t == 0,
        "last": t == len(rows) - 1,
    }
    for offset in (-1, 0, 1):
        if 0 <= t + offset < len(rows):
            word, tag, _ = rows[t + offset]
            own = {
                "lower": word.lower(),
                "title": word.istitle(),
                "upper": word.isupper(),
                "tag": tag,
                "tag2": tag[:2],
            }
            token |= {f"{offset}:{name}": value for name, value in own.items()}
    return token


def read(path):
    sentences = [
        [line.split() for line in block.split("\n") if line]
        for block in path.read_text("utf-8").split("\n\n")
    ]
    sentences = [rows for rows in sentences if rows]
    tokens = [[features(rows, t) for t in range(len(rows))] for rows in sentences]
    return tokens, [[row[-1] for row in rows] for rows in sentences]


class Timed(pycrfsuite.Trainer):
    """Notes the objective of each of crftool's passes, and when it was reached."""

    points: ClassVar[list[tuple[float, float]]] = []

    def message(self, message: str) -> None:
        if message.startswith("Loss:"):
            self.points.append((time.perf_counter(), float(message.split()[1])))


def fit(estimator, path: Path) -> tuple[float, float]:
    """When it began and ended. The dicts are new, as strings keep their hashes from an earlier fit."""
    train = read(path)
    began = time.perf_counter()
    estimator.fit(*train)
    return began, time.perf_counter()


def main() -> None:
    folder = parser(__doc__).parse_args().data / "conll2002"
    test = read(folder / "esp.testb")
    print_heading("Parameters", "Tool", "Seconds to fit", "To the peer's objective", "Objective", "Accuracy")
    for settings in SETTINGS:
        ours, peer = crftool.CRF(**settings, trainer_cls=Timed), sklearn_crfsuite.CRF(**settings)
        ours.fit(test[0][:20], test[1][:20])  # compile first
        Timed.points.clear()
        began, ended = fit(ours, folder / "esp.train")
        peer_began, peer_ended = fit(peer, folder / "esp.train")
        goal = peer.training_log_.last_iteration["loss"]
        reached = next((f"{when - began:.2f}" for when, value in Timed.points if value <= goal), "never")
        given = ", ".join(f"{key}={value}" for key, value in settings.items()) or "defaults"
        for name, estimator, seconds, to_goal, objective in (
            ("crftool", ours, ended - began, reached, ours.objective_),
            ("sklearn-crfsuite", peer, peer_ended - peer_began, "", goal),
        ):
            print_row(
                given,
                name,
                f"{seconds:.1f}",
                to_goal,
                f"{objective:.1f}",
                f"{100 * estimator.score(*test):.2f}",
            )


if __name__ == "__main__":
    main()
