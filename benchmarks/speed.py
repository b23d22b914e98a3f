"""crftool against CRF++, CRFsuite and Wapiti: whole processes, on two threads."""

import json
import os
import sys
import tempfile
from pathlib import Path
from statistics import median

import peers
from peers import Result
from runs import CRFTOOL, HERE, first_sentences, median_run, parser, print_heading, print_row, repeated, run

CHUNKING, BIGRAM, POS = (HERE.parent / "templates" / name for name in ("chunking", "chunking-bigram", "pos"))
# The pass at which CRF++ 0.59 stops by itself, and its objective there.
CHUNKING_END, BIGRAM_END = (132, 7713.9), (134, 6226.6)


class Benchmark:
    def __init__(self, data: Path, share: float, projects: bool) -> None:
        self.data, self.share, self.projects = data, share, projects
        self.train = first_sentences(data / "conll2000/train.txt", Path("train.txt"), share)
        self.test = data / "conll2000/test.txt"
        self.results: dict[str, list[Result]] = {}
        self.ratios: list[tuple[str, str]] = []

    def record(self, work: str, *results: Result | None) -> None:
        for each in filter(None, results):
            self.results.setdefault(work, []).append(each)
            figures = f"{each.seconds:.1f}", f"{each.peak_mb:.0f}", f"{each.objective:.1f}"
            print_row(
                work,
                each.tool,
                each.threads,
                len(each.curve),
                *figures,
                f"{100 * each.f1:.2f}" if each.f1 else "",
            )

    def compare(self, what: str, theirs: float, ours: float) -> None:
        self.ratios.append((what, f"{theirs:.3g} s / {ours:.3g} s = {theirs / ours:.1f}x"))
        print(*self.ratios[-1], file=sys.stderr)

    def race(self, what: str, ours: Result, peer: Result | None, goal: float | None = None) -> None:
        """Our whole run against the peer's time to the goal, which is by default where the peer stopped."""
        if peer:
            missed = "" if ours.objective <= (goal or peer.objective) else " (OBJECTIVE NOT REACHED)"
            self.compare(
                f"{what}, against {peer.tool}{missed}",
                peer.seconds_to(goal) if goal else peer.seconds,
                ours.seconds,
            )

    def conll(self) -> None:
        files = CHUNKING, self.train, self.test
        ours = peers.crftool(*files, repeats=15)  # so that no one slow moment of the machine decides
        crfpp = peers.crfpp_projected(CHUNKING_END, *files) if self.projects else peers.crfpp(*files)
        self.record("CoNLL-2000", ours, crfpp)
        self.race("learn", ours, crfpp)

    def lbfgs(self) -> None:
        files = CHUNKING, self.train, self.test
        ours, lbfgs = peers.crftool(*files), peers.crftool(*files, "--learner", "lbfgs", repeats=1)
        crfsuite = peers.crfsuite(*files, dense=True)
        self.record("CoNLL-2000", lbfgs, crfsuite, peers.wapiti(*files))
        self.race(
            "learn", ours, crfsuite, CHUNKING_END[1] if self.share == 1 else 1.0011 * crfsuite.objective
        )
        self.compare(
            "an L-BFGS iteration, against CRFsuite's", crfsuite.seconds_per_pass, lbfgs.seconds_per_pass
        )

    def l1(self) -> None:
        default = peers.crftool(CHUNKING, self.train, None, repeats=5)
        for options in (["--l1", 0.25, "--l2", 0.25], ["--l1", 0.5]):
            ours = peers.crftool(CHUNKING, self.train, self.test, *options)
            self.record("CoNLL-2000 under L1", ours)
            self.compare(f"{ours.tool}, over the default", ours.seconds, default.seconds)

    def sparse(self) -> None:
        files = CHUNKING, self.train, self.test
        crfsuite, ours = peers.crfsuite(*files, dense=False), peers.crftool(*files, "--sparse")
        self.record("CoNLL-2000, seen pairs", ours, crfsuite)
        self.race("learn --sparse", ours, crfsuite, 1.001 * crfsuite.objective)

    def ingredients(self) -> None:
        folder = self.data / "ingredients"
        files = (
            folder / "template",
            first_sentences(folder / "train.data", Path("recipes"), self.share),
            folder / "test.data",
        )
        crfpp, ours = peers.crfpp(*files), peers.crftool(*files)
        self.record("ingredients", ours, crfpp)
        self.race("learn ingredients", ours, crfpp)

    def bigram(self) -> None:
        """CRF++ takes over twenty minutes here, so its time is projected from its first passes."""
        arguments = BIGRAM, self.train, self.test, "-f", 3
        crfpp = peers.crfpp_projected(BIGRAM_END, *arguments) if self.share == 1 else peers.crfpp(*arguments)
        ours = peers.crftool(*arguments, repeats=1)
        self.record("chunking-bigram", ours, crfpp)
        self.race("learn chunking-bigram", ours, crfpp)

    def brown(self) -> None:
        """The slice is every fiftieth sentence, and one for each label that it lacks."""
        whole = first_sentences(self.data / "brown/train.txt.gz", Path("brown"), 1)
        seen: set[str] = set()
        with Path("slice").open("w") as file:
            for number, sentence in enumerate(whole.read_text().split("\n\n")):
                labels = set(sentence.split()[1::2])
                if number % int(50 / self.share) == 0 or labels - seen:
                    file.write(sentence + "\n\n")
                    seen |= labels
        options = "--sparse", "--learner", "lbfgs", "--iter"
        crfsuite = peers.crfsuite(POS, Path("slice"), None, dense=False, passes=4)
        ours = peers.crftool(POS, Path("slice"), None, *options, 4, repeats=1)
        self.record("a slice of Brown", ours, crfsuite)
        self.compare(
            "a pass with 461 labels, against CRFsuite", crfsuite.seconds_per_pass, ours.seconds_per_pass
        )

    def tag(self) -> None:
        peers.crftool(CHUNKING, self.train, None, repeats=1)
        run(*CRFTOOL, "convert", "model.crf", "exported", "--to", "crfpp")
        ten, one = repeated(self.train, Path("ten"), 10), first_sentences(self.test, Path("one"), 0)
        out = Path("out")
        once, ours = (
            median_run(*CRFTOOL, "tag", "--threads", 2, file, output=out) for file in (self.train, ten)
        )
        self.ratios.append(
            (
                "tag: peak memory for the file once, and ten times",
                f"{once.peak_mb:.0f} MB, {ours.peak_mb:.0f} MB",
            )
        )
        if program := peers.find("crf_test"):
            theirs = run(program, "-m", "exported", ten, output=Path("theirs"))
            same = "the same" if Path("theirs").read_bytes() == out.read_bytes() else "DIFFERENT"
            self.compare(
                f"tag ten times over, against crf_test ({same} output)", theirs.seconds, ours.seconds
            )
        commands = (
            [*CRFTOOL, "tag", one],
            [*CRFTOOL, "tag", "-m", "exported", one],
            [sys.executable, "-c", "import numba"],
        )
        rounds = [[run(*command, output=out).seconds for command in commands] for _ in range(15)]
        native, foreign, bare = (median(each) for each in zip(*rounds, strict=True))
        self.compare("tag one sentence, over importing numba", native, bare)
        self.compare("the same with a CRF++ model, over a native one", foreign, native)

    def scaling(self) -> None:
        one, two = json.loads(run(sys.executable, HERE / "gradient_pass.py", self.train).lines[-1][1])
        self.compare("a gradient pass on one thread, over two", one, two)
        once, ten = (
            peers.crftool(CHUNKING, file, None, "--iter", 8)
            for file in (self.train, repeated(self.train, Path("ten"), 10))
        )
        self.compare("a pass over ten times the data, over once", ten.seconds_per_pass, once.seconds_per_pass)
        self.ratios.append(
            (
                "its peak memory",
                f"{ten.peak_mb:.0f} MB / {once.peak_mb:.0f} MB = {ten.peak_mb / once.peak_mb:.1f}x",
            )
        )


# Each part, and the corpus that it needs besides CoNLL-2000.
PARTS = {
    "conll": "",
    "lbfgs": "",
    "l1": "",
    "sparse": "",
    "ingredients": "ingredients",
    "brown": "brown",
    "tag": "",
    "scaling": "",
    "bigram": "",
}


def plot(results: list[Result], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 4), layout="constrained")
    axes, lowest = figure.subplots(), min(result.objective for result in results)
    for result, colour in zip(results, ("#0072b2", "#56b4e9", "#d55e00", "#009e73", "#cc79a7"), strict=False):
        axes.plot(*zip(*result.curve, strict=True), color=colour, label=result.tool)
        axes.plot(*result.curve[-1], "o", color=colour)
    axes.set(
        xscale="log",
        ylim=(0.97 * lowest, 2 * lowest),
        xlabel="seconds",
        ylabel="objective",
        title="Training on CoNLL-2000",
    )
    axes.xaxis.set_major_formatter("{x:g}")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=len(results), frameon=False, fontsize="small")
    figure.savefig(path, dpi=110)


def main() -> None:
    arguments = parser(__doc__)
    shortcuts = arguments.add_mutually_exclusive_group()
    shortcuts.add_argument(
        "--quick", action="store_true", help="use a twentieth of each corpus, where start-up weighs more"
    )
    shortcuts.add_argument(
        "--project", action="store_true", help="project CRF++'s time on CoNLL-2000 from its first passes"
    )
    arguments.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    arguments.add_argument(
        "--plot", type=lambda path: Path(path).resolve(), help="a PNG of objective against time"
    )
    given = arguments.parse_args()
    if not (given.data / "conll2000/train.txt").exists():
        sys.exit("CoNLL-2000 is missing; see data/conll2000/README.md")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        benchmark = Benchmark(given.data, 0.05 if given.quick else 1, given.project)
        for options in ([], ["--sparse"], ["--learner", "lbfgs"]):  # compile first
            peers.crftool(CHUNKING, benchmark.test, benchmark.test, "--iter", 2, *options, repeats=1)
        print_heading("Work", "Tool", "Threads", "Passes", "Seconds", "Peak MB", "Objective", "F1")
        for part in given.only:
            if (given.data / PARTS[part]).exists():
                getattr(benchmark, part)()
            else:
                print(f"skipped {part}: its corpus is not in {given.data}", file=sys.stderr)
        if given.plot:
            plot(benchmark.results["CoNLL-2000"], given.plot)
    print()
    print_heading("Measure", "Result")
    for row in benchmark.ratios:
        print_row(*row)


if __name__ == "__main__":
    main()
