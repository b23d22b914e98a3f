"""crftool.CRF against sklearn_crfsuite.CRF on Spanish named entities, with the usual dict features."""

import time

import sklearn_crfsuite

import crftool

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
    return [[features(rows, t) for t in range(len(rows))] for rows in sentences], [
        [row[-1] for row in rows] for rows in sentences
    ]


def main() -> None:
    folder = parser(__doc__).parse_args().data / "conll2002"
    train, test = read(folder / "esp.train"), read(folder / "esp.testb")
    print_heading("Parameters", "Tool", "Seconds to fit", "Objective", "Accuracy")
    for settings in SETTINGS:
        crftool.CRF(**settings).fit(train[0][:20], train[1][:20])  # compile first
        for name, estimator in (
            ("crftool", crftool.CRF(**settings)),
            ("sklearn-crfsuite", sklearn_crfsuite.CRF(**settings)),
        ):
            began = time.perf_counter()
            estimator.fit(*train)
            seconds = time.perf_counter() - began
            objective = (
                estimator.objective_ if name == "crftool" else estimator.training_log_.last_iteration["loss"]
            )
            given = ", ".join(f"{key}={value}" for key, value in settings.items()) or "defaults"
            print_row(
                given, name, f"{seconds:.1f}", f"{objective:.1f}", f"{100 * estimator.score(*test):.2f}"
            )


if __name__ == "__main__":
    main()
