"""How many of the errors that are planted in the Spanish training file `review` lists first."""

import json
import random
import tempfile
from pathlib import Path

from runs import CRFTOOL, parser, print_heading, print_row, run

PLANTED = 200


def plant(lines: list[str], seed: int) -> list[range]:
    """Drop half of the chosen entities, and give the others another type. Returns their line numbers."""
    labels = [line.rpartition(" ")[2] for line in lines]
    starts = [k for k, label in enumerate(labels) if label.startswith("B-")]
    types = sorted({labels[k][2:] for k in starts})
    draws, planted = random.Random(seed), []
    for number, start in enumerate(draws.sample(starts, PLANTED)):
        old, end = labels[start][2:], start + 1
        while labels[end] == f"I-{old}":
            end += 1
        new = draws.choice([each for each in types if each != old])
        for k in range(start, end):
            lines[k] = lines[k].removesuffix(labels[k]) + ("O" if number % 2 else labels[k][:2] + new)
        planted.append(range(start + 1, end + 1))
    return planted


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    arguments.add_argument("--options", default="", help="more for review")
    given = arguments.parse_args()
    print_heading("Seed", f"Planted errors in the top {PLANTED}", "In the top 50", "Seconds")
    with tempfile.TemporaryDirectory() as folder:
        corpus, report = Path(folder, "corpus"), Path(folder, "report")
        for seed in given.seeds:
            lines = (given.data / "conll2002/esp.train").read_text("utf-8").split("\n")
            planted = plant(lines, seed)
            corpus.write_text("\n".join(lines), "utf-8")
            options = "--top", PLANTED, "--json", *given.options.split()
            finished = run(*CRFTOOL, "review", "-c", corpus, *options, output=report)
            doubts = [json.loads(line) for line in report.read_bytes().splitlines()]
            found = []
            for top in (PLANTED, 50):
                listed = {doubt["line"] + k for doubt in doubts[:top] for k in range(len(doubt["given"]))}
                found.append(sum(not listed.isdisjoint(error) for error in planted))
            print_row(seed, *found, f"{finished.seconds:.1f}")


if __name__ == "__main__":
    main()
