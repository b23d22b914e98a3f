"""Training with each tool, with the same attributes and the same penalty."""

import json
import os
import re
import shutil
import sys
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from statistics import median

from runs import CRFTOOL, HERE, Run, median_run, run, scores

THREADS = 2
TIMED_PASSES = 12  # of a run that is projected


@dataclass
class Result:
    tool: str
    threads: int
    seconds: float
    peak_mb: float
    curve: list[tuple[float, float]] = field(repr=False)  # seconds since the start, and objective
    f1: float | None = None

    @property
    def objective(self) -> float:
        return self.curve[-1][1]

    @property
    def seconds_per_pass(self) -> float:
        return median(later[0] - earlier[0] for earlier, later in pairwise(self.curve))

    def seconds_to(self, objective: float) -> float:
        """The whole run, if it never got there."""
        return next((seconds for seconds, value in self.curve if value <= objective), self.seconds)


def find(program: str) -> str | None:
    """The real program on PATH, as opposed to our script of the same name."""
    for folder in os.get_exec_path():
        if path := shutil.which(program, path=folder):
            with Path(path).open("rb") as file:
                if b"crftool" not in file.read(1000):
                    return path
    return None


def _curve(finished: Run, pattern: str) -> list[tuple[float, float]]:
    return [
        (seconds, float(match[1])) for seconds, line in finished.lines if (match := re.search(pattern, line))
    ]


def crftool(template: Path, train: Path, test: Path | None, *options: object, repeats: int = 3) -> Result:
    arguments = ["-t", template, "-c", train, "--threads", THREADS, *options]
    finished = median_run(*CRFTOOL, "learn", *arguments, repeats=repeats)
    name = " ".join(map(str, ["crftool", *options]))
    curve = _curve(finished, r"^pass \d+: objective ([\d.]+)")
    return Result(
        name, THREADS, finished.seconds, finished.peak_mb, curve, scores(test)["f1"] if test else None
    )


def crfpp(template: Path, train: Path, test: Path, *options: object) -> Result | None:
    if not (program := find("crf_learn")):
        return None
    finished = run(program, f"-p{THREADS}", *options, template, train, "crfpp.model")
    f1 = scores("-m", "crfpp.model", test)["f1"]
    return Result("CRF++", THREADS, finished.seconds, finished.peak_mb, _curve(finished, r"obj=([\d.]+)"), f1)


def crfpp_projected(
    end: tuple[int, float], template: Path, train: Path, test: Path, *options: object
) -> Result | None:
    """Its first passes, and then as many of their median as it is known to take to that objective."""
    if not (begun := crfpp(template, train, test, *options, "-m", TIMED_PASSES)):
        return None
    passes, objective = end
    seconds = begun.seconds + (passes - len(begun.curve)) * begun.seconds_per_pass
    name = f"CRF++, projected from {len(begun.curve)} passes to {passes}"
    return Result(name, THREADS, seconds, begun.peak_mb, [*begun.curve, (seconds, objective)])


def wapiti(template: Path, train: Path, test: Path) -> Result | None:
    if not (program := find("wapiti")):
        return None
    finished = run(
        program, "train", "-t", THREADS, "--rho1", 0, "--rho2", 1, "-p", template, train, "wapiti.model"
    )
    run(program, "label", "-m", "wapiti.model", test, "wapiti.out")
    f1 = scores("--tagged", "wapiti.out")["f1"]
    return Result(
        "Wapiti", THREADS, finished.seconds, finished.peak_mb, _curve(finished, r"obj=([\d.]+)"), f1
    )


def crfsuite(template: Path, train: Path, test: Path | None, dense: bool, passes: int = 10_000) -> Result:
    """Its clock starts once the attributes have been expanded and handed over."""
    finished = run(sys.executable, HERE / "crfsuite_peer.py", template, train, int(dense), passes, test or "")
    seconds, curve = json.loads(finished.lines[-1][1])
    f1 = scores("--tagged", "crfsuite.out")["f1"] if test else None
    return Result("CRFsuite, all weights" if dense else "CRFsuite", 1, seconds, finished.peak_mb, curve, f1)
