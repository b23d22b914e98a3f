"""Start-up, single calls, workers' memory, pruning and rich output, each beside its peer."""

import multiprocessing
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from statistics import median

import psutil

from peers import find
from runs import CRFTOOL, parser, print_heading, print_row, repeated, run, scores

CRF_TEST = Path(sys.executable).with_name("crf_test")
WORKERS = 8
ROUNDS = 9


def each_sentence(path: Path) -> Iterator[list[list[str]]]:
    """Its rows, without their labels."""
    with path.open(encoding="utf-8") as lines:
        for is_gap, block in groupby(lines, str.isspace):
            if not is_gap:
                yield [line.split()[:-1] for line in block]


def rows_of(path: Path) -> list[list[list[str]]]:
    return list(each_sentence(path))


def in_turn(commands: dict[str, list], rounds: int, **variables: str) -> dict[str, float]:
    """Each command's median seconds. They take turns, so that a change in the machine's load hits all."""
    seconds = [
        [run(*command, output=Path(os.devnull), **variables).seconds for command in commands.values()]
        for _ in range(rounds)
    ]
    return dict(zip(commands, map(median, zip(*seconds, strict=True)), strict=True))


def start_up(corpora: dict[str, Path]) -> None:
    text = corpora["test"].read_text()
    Path("one.txt").write_text(text[: text.index("\n\n") + 2])
    words = [row[0] for row in rows_of(Path("one.txt"))[0]]
    program = f"import crftool; crftool.load('chunking.crf').tag({rows_of(Path('one.txt'))[0]})"
    Path("one.line").write_text(" ".join(words) + "\n")
    commands = {
        '`python -c "import numpy"`': [sys.executable, "-c", "import numpy"],
        "`crftool tag`": [*CRFTOOL, "tag", "-m", "chunking.crf", "one.txt"],
        "`crftool tag --text`, Spanish model": [*CRFTOOL, "tag", "-m", "ner.crf", "--text", "one.line"],
        "`crf_test`": [CRF_TEST, "-m", "chunking.crf", "one.txt"],
        "`crf_test`, CRF++ model": [CRF_TEST, "-m", "chunking.crfpp", "one.txt"],
        "`crftool.load(...).tag(...)`": [sys.executable, "-c", program],
    }
    if real := find("crf_test"):
        commands["CRF++'s `crf_test`"] = [real, "-m", "chunking.crfpp", "one.txt"]
    seconds = in_turn(commands, ROUNDS, HOME=os.devnull, NUMBA_CACHE_DIR="", XDG_CACHE_HOME="")
    print_heading(f"One sentence of {len(words)} tokens, no cache", "Milliseconds", "Times numpy's import")
    for name, own in seconds.items():
        print_row(name, f"{1000 * own:.0f}", f"{own / next(iter(seconds.values())):.2f}")


def microseconds(tag, sentences: list) -> float:
    began = time.perf_counter()
    for sentence in sentences:
        tag(sentence)
    return 1e6 * (time.perf_counter() - began) / len(sentences)


def crfsuite_tagger(examples):
    """Its weights matter little to its speed, so training is cut short."""
    import pycrfsuite

    trainer, tagger = pycrfsuite.Trainer(params={"max_iterations": 3}, verbose=False), pycrfsuite.Tagger()
    for tokens, labels in examples:
        trainer.append(tokens, labels)
    trainer.train("calls.crfsuite")
    tagger.open("calls.crfsuite")
    return tagger


def compare_calls(name: str, ours, our_sentences: list, theirs, their_sentences: list) -> None:
    """A first round meets new words, whose macros later rounds remember."""
    rounds = [
        (microseconds(ours, our_sentences), microseconds(theirs, their_sentences)) for _ in range(ROUNDS)
    ]
    own, peer = map(median, zip(*rounds[1:], strict=True))
    print_row(name, f"{own:.0f}", f"{peer:.0f}", f"{own / peer:.2f}", f"{rounds[0][0] / rounds[0][1]:.2f}")


def calls(corpora: dict[str, Path]) -> None:
    import crftool

    from crfsuite_peer import expanded
    from estimator import read

    print_heading("One call", "Microseconds", "python-crfsuite", "Ratio", "On the first round")
    for template, train, test in (("chunking", "train", "test"), ("ner", "esp.train", "esp.testb")):
        tagger, sentences = crftool.load(f"{template}.crf"), rows_of(corpora[test])
        microseconds(tagger.tag, rows_of(corpora[train])[:300])  # until it is compiled
        peer = crfsuite_tagger(expanded(template, str(corpora[train])))
        ready = [attributes for attributes, _ in expanded(template, str(corpora[test]))]
        compare_calls(f"`Tagger.tag`, `{template}`", tagger.tag, sentences, peer.tag, ready)

    X, y = read(corpora["esp.train"])
    crf, peer = crftool.CRF(max_iterations=3).fit(X, y), crfsuite_tagger(zip(X, y, strict=True))
    microseconds(crf.predict_single, X[:300])
    sentences, _ = read(corpora["esp.testb"])
    compare_calls("`CRF.predict_single`, dicts", crf.predict_single, sentences, peer.tag, sentences)
    short = [sentence[:7] for sentence in sentences]
    compare_calls("The same on 7 tokens", crf.predict_single, short, peer.tag, short)


def serve(test: Path, has_tagged, may_leave) -> None:
    import crftool

    tagger = crftool.load("ner.crf")
    for sentence in each_sentence(test):  # a server holds one request at a time
        tagger.tag(sentence)
    has_tagged.wait()
    may_leave.wait()


def workers(corpora: dict[str, Path]) -> None:
    context = multiprocessing.get_context("spawn")
    has_tagged, may_leave = context.Barrier(WORKERS + 1), context.Event()
    arguments = corpora["esp.testb"], has_tagged, may_leave
    processes = [context.Process(target=serve, args=arguments) for _ in range(WORKERS)]
    for process in processes:
        process.start()
    has_tagged.wait()
    total = sum(psutil.Process(process.pid).memory_full_info().pss for process in processes)
    may_leave.set()
    print_heading("Spawned workers, each after tagging the Spanish test file", "Model, MB", "PSS in all, MB")
    print_row(WORKERS, f"{Path('ner.crf').stat().st_size / 1e6:.0f}", f"{total / 1e6:.0f}")


def pruning(corpora: dict[str, Path]) -> None:
    print_heading("`convert --prune`", "MB before", "After", "Times smaller", "F1 before", "After")
    for name, test in (("chunking", "test"), ("ner", "esp.testb")):
        models = Path(f"{name}.crf"), Path("pruned.crf")
        run(*CRFTOOL, "convert", *models, "--prune")
        before, after = (model.stat().st_size / 1e6 for model in models)
        f1s = (f"{100 * scores('-m', model, corpora[test])['f1']:.2f}" for model in models)
        print_row(f"`{name}`", f"{before:.1f}", f"{after:.1f}", f"{before / after:.1f}", *f1s)


def rich_output(corpora: dict[str, Path]) -> None:
    def seconds(*arguments: object, real: bool = False) -> float:
        command = [find("crf_test"), "-m", "chunking.crfpp"] if real else [*CRFTOOL, "tag", "-m"]
        return in_turn({"": [*command, *arguments]}, 1 if real else 3)[""]

    print_heading("`tag`", "Tokens", "Seconds", "Times plain `tag`", "CRF++'s `crf_test`")
    for times in (1, 10):
        text = repeated(corpora["train"], Path("long.txt"), times)
        tokens, plain = f"{times * sum(map(len, rows_of(corpora['train']))):,}", seconds("chunking.crf", text)
        for options in ([], ["--format", "jsonl"], ["-v2"], ["-n10"]):
            own = seconds("chunking.crf", *options, text) if options else plain
            has_peer = find("crf_test") and "--format" not in options and times == 1
            peer = f"{seconds(*options, text, real=True):.2f}" if has_peer else ""
            print_row(
                f"`{' '.join(options)}`" if options else "Plain",
                tokens,
                f"{own:.2f}",
                f"{own / plain:.1f}",
                peer,
            )

    sentences = rows_of(corpora["esp.train"]) * 5
    Path("lines.txt").write_text(
        "".join(" ".join(row[0] for row in rows) + "\n" for rows in sentences), "utf-8"
    )
    plain = seconds("ner.crf", repeated(corpora["esp.train"], Path("long.txt"), 5))
    own = seconds("ner.crf", "--text", "lines.txt")
    print_row("`--text`, Spanish", f"{sum(map(len, sentences)):,}", f"{own:.2f}", f"{own / plain:.1f}", "")


# Workers come before calls, after which this process would share libraries with them, and lower their PSS.
PARTS = {"start": start_up, "workers": workers, "prune": pruning, "output": rich_output, "calls": calls}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    given = arguments.parse_args()
    corpora = {name: given.data / "conll2000" / f"{name}.txt" for name in ("train", "test")}
    corpora |= {name: given.data / "conll2002" / name for name in ("esp.train", "esp.testb")}
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        run(*CRFTOOL, "compile")
        run(*CRFTOOL, "learn", "-t", "chunking", "-c", corpora["train"], "-m", "chunking.crf")
        run(*CRFTOOL, "learn", "-t", "ner", "--l2", 0.3, "-c", corpora["esp.train"], "-m", "ner.crf")
        run(*CRFTOOL, "convert", "chunking.crf", "chunking.crfpp", "--to", "crfpp")
        for name in given.only:
            PARTS[name](corpora)
            print()


if __name__ == "__main__":
    main()
