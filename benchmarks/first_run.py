"""The first `learn` and the first large `tag`, with an empty cache, against later ones.

Run it with the Python of the installation that is to be measured: from a clone, or from the release wheel.
"""

import os
import statistics
import subprocess
import tempfile
from pathlib import Path

from runs import CRFTOOL, parser, print_heading, print_row, run

ROUNDS = 3


def main() -> None:
    train = parser(__doc__).parse_args().data / "conll2000/train.txt"
    jobs = {
        "`learn` on the sample of 50 texts": ["learn", "-c", "sample.jsonl", "-m", "sample.crf"],
        "`learn` on CoNLL-2000": ["learn", "-t", "chunking", "-c", train],
        "`tag` on the same 212,000 tokens": ["tag", train],
    }
    print_heading("Seconds", "First run", "Later runs", "Ratio")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        Path("sample.jsonl").write_bytes(subprocess.check_output([*CRFTOOL, "sample", "entities"]))
        for name, job in jobs.items():
            rounds = []
            for _ in range(ROUNDS):
                cache = tempfile.mkdtemp(dir=scratch)
                runs = [run(*CRFTOOL, *job, output=Path("out"), NUMBA_CACHE_DIR=cache) for _ in range(3)]
                rounds.append((runs[0].seconds, runs[-1].seconds))
            first, later = map(statistics.median, zip(*rounds, strict=True))
            print_row(name, f"{first:.2f}", f"{later:.2f}", f"{first / later:.1f}")


if __name__ == "__main__":
    main()
