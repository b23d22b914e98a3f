"""Training and tagging with hundreds of labels, as whole processes."""

import sys
import tempfile
from collections import Counter
from pathlib import Path

from runs import (
    CRFTOOL,
    HERE,
    first_sentences,
    median_run,
    parser,
    print_heading,
    print_row,
    repeated,
    run,
    scores,
)

UDPIPE = [sys.executable, HERE / "udpipe_peer.py"]
TAGGED_TOKENS = 400_000  # Tagging is timed on a treebank's test file, repeated to about this size.


def labels_in(treebank: Path) -> list[tuple[str, str]]:
    rows = (line.split("\t") for line in treebank.read_text("utf-8").split("\n"))
    return [(row[3], row[5]) for row in rows if row[0].isdecimal()]


def against_udpipe(name: str, train: Path, test: Path, folder: Path) -> None:
    train, test = (first_sentences(x, folder / f"{k}.conllu", 1) for k, x in enumerate((train, test)))
    gold = labels_in(test)
    times = TAGGED_TOKENS // len(gold)
    large, tagged = repeated(test, folder / "large.conllu", times), folder / "tagged"
    model = folder / "tagger"
    commands = {
        "crftool": (
            [*CRFTOOL, "learn", "-c", train, "--label-column", "UPOS+FEATS", "-m", model],
            [*CRFTOOL, "tag", "-m", model, large],
        ),
        "UDPipe": ([*UDPIPE, "train", train, model], [*UDPIPE, "tag", large, model]),
    }
    for tool, (learn, tag) in commands.items():
        repeats = 3 if tool == "crftool" else 1  # Our first run may have to compile.
        learning = median_run(*learn, repeats=repeats)
        tagging = median_run(*tag, repeats=repeats, output=tagged)
        right = sum(ours == theirs for ours, theirs in zip(labels_in(tagged), gold, strict=False))
        figures = f"{100 * right / len(gold):.2f}", f"{learning.seconds:.1f}"
        speed, size = times * len(gold) / tagging.seconds, model.stat().st_size / 1e6
        print_row(name, len(set(labels_in(train))), tool, *figures, f"{speed:,.0f}", f"{size:.1f}")
        model.unlink()


def with_commonest(source: Path, target: Path, count: int) -> Path:
    """Copy a corpus, with all but its commonest labels merged into one, so that there are `count`."""
    rows = [line.split() for line in source.read_text("utf-8").split("\n")]
    kept = dict(Counter(row[1] for row in rows if row).most_common(count - 1))
    lines = (f"{row[0]} {row[1] if row[1] in kept else 'rare'}" if row else "" for row in rows)
    target.write_text("\n".join(lines), "utf-8")
    return target


def on_columns(name: str, template: str, train: Path, test: Path, folder: Path, repeats: int = 1) -> None:
    model = folder / "model"
    learning = median_run(*CRFTOOL, "learn", "-t", template, "-c", train, "-m", model, repeats=repeats)
    scored = scores("-m", model, test)
    times = 2_000_000 // scored["tokens"]
    large = repeated(test, folder / "large", times)
    tagging = median_run(*CRFTOOL, "tag", "-m", model, large, repeats=3, output=folder / "tagged")
    per_token = 1e6 * tagging.seconds / times / scored["tokens"]
    figures = f"{100 * scored['accuracy']:.2f}", f"{learning.seconds:.1f}", f"{learning.peak_mb:,.0f}"
    print_row(name, *figures, f"{per_token:.2f}")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--treebank", nargs=2, type=Path, action="append", metavar=("TRAIN", "TEST"))
    given = arguments.parse_args()
    turkish = [given.data / f"ud-turkish-imst/{part}.conllu.gz" for part in ("train", "test")]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print_heading("Treebank", "Labels", "Tool", "Accuracy", "Seconds to train", "Tokens a second", "MB")
        for train, test in given.treebank or [turkish]:
            against_udpipe(train.name.split(".")[0] if given.treebank else "Turkish", train, test, folder)
        if given.treebank:
            return

        print()
        print_heading("Corpus", "Accuracy", "Seconds to train", "Peak MB", "µs to tag a token")
        chunks = [given.data / f"conll2000/{part}.txt" for part in ("train", "test")]
        on_columns("CoNLL-2000", "chunking", *chunks, folder, repeats=3)
        brown = [first_sentences(given.data / f"brown/{x}.txt.gz", folder / x, 1) for x in ("train", "test")]
        on_columns("Brown", "pos", *brown, folder)
        for count in (40, 400):
            train = with_commonest(brown[0], folder / "merged", count)
            learning = run(*CRFTOOL, "learn", "-t", "pos", "-c", train, "-m", folder / "model")
            print_row(
                f"Brown, merged to {count} labels",
                "",
                f"{learning.seconds:.1f}",
                f"{learning.peak_mb:,.0f}",
                "",
            )


if __name__ == "__main__":
    main()
