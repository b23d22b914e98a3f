"""Time and memory of every command on CoNLL-2000's training file, and on that file ten times over."""

import os
import sys
import tempfile
from pathlib import Path

from runs import CRFTOOL, HERE, first_sentences, parser, print_heading, print_row, repeated, run

# FILE is the corpus. PART is a twentieth of it, for commands that print or repeat a great deal.
COMMANDS = [
    "learn -t TEMPLATE -c FILE --iter 5",
    "crf_learn -m 5 TEMPLATE FILE crfpp.model",
    "tune -t TEMPLATE -c FILE --iter 2 --l2 1 --folds 2 -m tuned",
    "template -c FILE",
    "tag FILE",
    "crf_test -m crfpp.model FILE",
    "eval FILE",
    "tag -v2 PART",
    "tag -n10 PART",
    "tag --format jsonl PART",
    "inspect --explain PART",
    "bench -c PART -f 3",
]
# These read only a model, so theirs is ten times the size.
MODEL_COMMANDS = ["inspect MODEL", "convert MODEL converted --to crfpp"]


def launch(command: str, names: dict[str, object]) -> str:
    first, *rest = (names.get(word, word) for word in command.split())
    program = (
        [sys.executable, "-c", f"from crftool.cli.{first} import main; main()"]
        if first.startswith("crf_")
        else [*CRFTOOL, first]
    )
    finished = run(*program, *rest, output=Path("out"))
    return f"{finished.seconds:.1f} s, {finished.peak_mb:.0f} MB"


def main() -> None:
    train = parser(__doc__).parse_args().data / "conll2000/train.txt"
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        part, template = first_sentences(train, Path("part"), 0.05), HERE.parent / "templates/chunking"
        once = {"TEMPLATE": template, "FILE": train, "PART": part, "MODEL": "small"}
        ten = {
            "TEMPLATE": template,
            "FILE": repeated(train, Path("ten"), 10),
            "PART": repeated(part, Path("parts"), 10),
            "MODEL": "large",
        }
        Path("tenfold").write_text("".join(template.read_text().replace("\nU", f"\nU{k}") for k in range(10)))
        for model, lines in (("small", template), ("large", "tenfold")):
            run(*CRFTOOL, "learn", "-t", lines, "-c", train, "--iter", 1, "-m", model)
        print_heading("Command", "Once", "Ten times")
        for command in COMMANDS + MODEL_COMMANDS:
            print_row(f"`{command}`", launch(command, once), launch(command, ten))


if __name__ == "__main__":
    main()
