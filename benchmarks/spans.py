"""Nested spans on LitBank, with every fifth document held out, and redaction on MEDDOCAN."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from runs import CRFTOOL, median_run, parser, print_heading, print_row, run, scores


def split_litbank(archive: Path) -> None:
    """Make the folders `train` and `test`, and a file with a line for each of the test's sentences."""
    shutil.unpack_archive(archive, "train")
    Path("test").mkdir()
    for text in sorted(Path("train").glob("*.txt"))[::5]:
        for path in (text, text.with_suffix(".ann")):
            path.rename(Path("test", path.name))
    Path("lines").write_bytes(b"".join(path.read_bytes() for path in sorted(Path("test").glob("*.txt"))) * 10)


def nested(options: list[str]) -> None:
    print_heading("Options", "Seconds to learn", "Seconds to tag", "Precision", "Recall", "F1")
    for each in ("--overlaps longest", "", *options):
        repeats = 1 if each in options else 5
        learned = median_run(*CRFTOOL, "learn", "-c", "train", *each.split(), repeats=repeats)
        tagged = None if "--encoder" in each else median_run(*CRFTOOL, "tag", "--text", "lines")
        found = scores("test")
        print_row(
            f"`{each}`" if each else "None",
            f"{learned.seconds:.1f}",
            f"{tagged.seconds:.2f}" if tagged else "",
            *(f"{100 * found[name]:.1f}" for name in ("precision", "recall", "f1")),
        )


def redaction(archive: Path, parts: list[str], test: str, options: list[str]) -> None:
    shutil.unpack_archive(archive, "meddocan")
    for each in ("", *options):
        print(f"learn {each}", flush=True)
        run(*CRFTOOL, "learn", *(f"--corpus=meddocan/{part}/brat" for part in parts), *each.split())
        subprocess.run([*CRFTOOL, "eval", "-q", "--redact", "--curve", f"meddocan/{test}/brat"], check=True)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("work", choices=("nested", "redaction"))
    arguments.add_argument("--options", action="append", default=[], help="of a further model")
    arguments.add_argument("--dev", action="store_true", help="score redaction on the development set")
    given = arguments.parse_args()
    run(*CRFTOOL, "compile", "--all")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        if given.work == "nested":
            split_litbank(given.data / "litbank/brat.tar.xz")
            nested(given.options)
        else:
            parts, test = (["train"], "dev") if given.dev else (["train", "dev"], "test")
            redaction(given.data / "meddocan/brat.tar.xz", parts, test, given.options)


if __name__ == "__main__":
    main()
