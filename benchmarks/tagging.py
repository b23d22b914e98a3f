"""Every public way of tagging and scoring, on inputs of four sizes, with three kinds of model."""

import os
import re
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import chain
from pathlib import Path

from serving import in_turn, rows_of

import crftool

from peers import find
from runs import CRFTOOL, parser, print_heading, print_row, repeated, run

SHORT = 5  # tokens
DOCUMENT = 100  # sentences
ROUNDS = 3


def as_text(words: list[str]) -> str:
    """The words with their punctuation closed up, as people type."""
    return re.sub(r" ([,.)])", r"\1", " ".join(words)).replace("( ", "(")


def microseconds(call: Callable, inputs: list) -> float:
    began = time.perf_counter()
    for each in inputs:
        call(each)
    return 1e6 * (time.perf_counter() - began) / len(inputs)


def sizes_of(sentences: list[list[str]]) -> dict[str, list[list[str]]]:
    documents = [list(chain(*sentences[k : k + DOCUMENT])) for k in range(0, len(sentences), DOCUMENT)]
    return {"Short": [words[:SHORT] for words in sentences], "Sentence": sentences, "Document": documents}


def ways_of(tagger: crftool.Tagger, text_method: str) -> dict[str, Callable]:
    return {
        "tag": tagger.tag,
        "tag with constrain": lambda words: tagger.tag(words, constrain=[None] * len(words)),
        "tag with posterior": partial(tagger.tag, posterior=True),
        "chunks": tagger.chunks,
        "marginals": tagger.marginals,
        "nbest of 5": partial(tagger.nbest, n=5),
        "top 3": partial(tagger.top, k=3),
        text_method: getattr(tagger, text_method),
    }


def calls(model: str, sentences: list[list[str]], text_method: str, join: Callable) -> None:
    """Time one call of each method, once the caches hold the inputs; and the first call of `tag` on each."""
    sizes = sizes_of(sentences)
    for name, call in ways_of(crftool.load(model), text_method).items():  # This links the kernels.
        microseconds(call, list(map(join, sentences[:300])) if name == text_method else sentences[:300])
    print_heading(f"µs a call: {model}", *sizes)
    firsts = [microseconds(crftool.load(model).tag, words) for words in sizes.values()]
    print_row("tag, on new text", *(f"{each:,.0f}" for each in firsts))
    ways, best = ways_of(crftool.load(model), text_method), {}
    for size, words in sizes.items():
        inputs = dict.fromkeys(ways, words) | {text_method: list(map(join, words))}
        rounds = [[microseconds(ways[name], inputs[name]) for name in ways] for _ in range(ROUNDS)]
        best[size] = dict(zip(ways, map(min, zip(*rounds, strict=True)), strict=True))
    for name in ways:
        print_row(name, *(f"{own[name]:,.0f} ({own[name] / own['tag']:.1f})" for own in best.values()))
    print()


def batches(model: str, sentences: list[list[str]], text_method: str, join: Callable) -> None:
    print_heading(f"One batch of new text: {model}", "µs a token")
    tokens = sum(map(len, sentences))
    for name in ("tag", "chunks", "marginals", text_method):
        inputs = list(map(join, sentences)) if name == text_method else sentences
        method = getattr(crftool.load(model), f"{name}_batch")
        print_row(f"{name}_batch", f"{microseconds(method, [inputs]) / tokens:.2f}")
    print()


def commands(data: Path) -> None:
    chunks = repeated(data / "conll2000/train.txt", Path("chunks"), 10)
    sentences = [[row[0] for row in rows] for rows in rows_of(data / "conll2002/esp.train")] * 8
    Path("words").write_text("".join("\n".join(words) + "\n\n" for words in sentences), "utf-8")
    Path("lines").write_text("".join(as_text(words) + "\n" for words in sentences), "utf-8")
    ours = {
        "`tag`, CoNLL-2000": ["tag", "-m", "chunking.crf", chunks],
        "`eval`, CoNLL-2000": ["eval", "-m", "chunking.crf", chunks],
        "`tag`, Spanish words": ["tag", "-m", "words.crf", "words"],
        "`tag --text`, the same as lines": ["tag", "-m", "words.crf", "--text", "lines"],
    }
    seconds = in_turn({name: [*CRFTOOL, *each] for name, each in ours.items()}, ROUNDS)
    if real := find("crf_test"):
        run(*CRFTOOL, "convert", "chunking.crf", "chunking.crfpp", "--to", "crfpp")
        seconds |= in_turn({"CRF++'s `crf_test`, CoNLL-2000": [real, "-m", "chunking.crfpp", chunks]}, 1)
    print_heading("2.1 million tokens, whole process", "Seconds")
    for name, own in seconds.items():
        print_row(name, f"{own:.2f}")
    print()


def against_rjieba(lines: list[str]) -> None:
    import rjieba  # Only this comparison needs it.

    characters = sum(map(len, lines))
    Path("raw").write_text("".join(line + "\n" for line in lines), "utf-8")
    rjieba.cut(lines[0])  # This loads its dictionary.
    one, other = crftool.load("characters.crf"), crftool.load("characters.crf")
    seconds = {
        "`rjieba.cut`, a line at a time": microseconds(rjieba.cut, lines) * len(lines) / 1e6,
        "`segment`, a line at a time": microseconds(one.segment, lines) * len(lines) / 1e6,
        "`segment_batch`": microseconds(other.segment_batch, [lines]) / 1e6,
        **in_turn({"`tag`, whole process": [*CRFTOOL, "tag", "-m", "characters.crf", "raw"]}, ROUNDS),
    }
    print_heading(f"{characters:,} new characters", "Millions a second")
    for name, own in seconds.items():
        print_row(name, f"{characters / own / 1e6:.2f}")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--vectors", type=os.path.abspath, help="Spanish word vectors")
    arguments.add_argument("--segmented", type=os.path.abspath, help="Chinese lines, cut into words")
    given = arguments.parse_args()
    train = given.data / "conll2002/esp.train"
    spanish = [[row[0] for row in rows] for rows in rows_of(given.data / "conll2002/esp.testb")]
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        learn = partial(run, *CRFTOOL, "learn", "-m")
        run(*CRFTOOL, "compile")
        learn("chunking.crf", "-t", "chunking", "-c", given.data / "conll2000/train.txt")
        learn("words.crf", "-t", "ner", "-c", train)
        jobs = [("words.crf", spanish, "spans", as_text)]
        if given.vectors:  # The weights matter little to the speed, so training is cut short.
            options = "--vectors", given.vectors, "--type", "neural", "--iter", 1
            learn("vectors.crf", "-t", "ner", "-c", train, *options)
            jobs.append(("vectors.crf", spanish[:500], "spans", as_text))
        if given.segmented:
            lines = Path(given.segmented).read_text("utf-8").splitlines()
            Path("half").write_text("\n".join(lines[: len(lines) // 2]), "utf-8")
            learn("characters.crf", "--input-format", "segmented", "-c", "half")
            raw = [line.replace(" ", "") for line in lines[len(lines) // 2 :] if line.strip()]
            jobs.append(("characters.crf", list(map(list, raw[:500])), "segment", "".join))
        for job in jobs:
            calls(*job)
            batches(*job)
        commands(given.data)
        if given.segmented:
            against_rjieba(raw)


if __name__ == "__main__":
    main()
