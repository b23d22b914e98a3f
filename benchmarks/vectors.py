"""What word vectors gain, and what they cost in time, memory and size."""

import os
import tempfile
from pathlib import Path

from runs import CRFTOOL, median_run, parser, print_heading, print_row, run, scores

CORPORA = {"conll2002": ("esp.train", "esp.testb"), "conll2000": ("train.txt", "test.txt")}
RUNS = ["", "--vectors V", "--vectors V --type neural"]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("corpus", choices=CORPORA)
    arguments.add_argument("vectors", type=lambda path: Path(path).resolve(), help="in the corpus's language")
    arguments.add_argument("--options", default="", help="more for every run of learn")
    arguments.add_argument("--repeats", type=int, default=3, help="of which the median time is shown")
    arguments.add_argument("--test", help="another file of the corpus's folder to score on")
    given = arguments.parse_args()
    train, test = CORPORA[given.corpus]
    train, test = given.data / given.corpus / train, given.data / given.corpus / (given.test or test)

    run(*CRFTOOL, "compile", "--all")
    print_heading(
        "Options", "Seconds", "Times the first", "Peak MB", "Model MB", "F1", "Seconds to tag a word"
    )
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("V").symlink_to(given.vectors)
        Path("word").write_text("Madrid NP\n")
        times = []
        for options in RUNS:
            words = f"{options} {given.options}".split()
            learned = median_run(*CRFTOOL, "learn", "-c", train, *words, repeats=given.repeats)
            times.append(learned.seconds)
            print_row(
                f"`{' '.join(words)}`" if words else "None",
                f"{learned.seconds:.1f}",
                f"{learned.seconds / times[0]:.1f}",
                f"{learned.peak_mb:.0f}",
                f"{Path('model.crf').stat().st_size / 1e6:.1f}",
                f"{100 * scores(test)['f1']:.2f}",
                f"{median_run(*CRFTOOL, 'tag', 'word').seconds:.2f}",
            )


if __name__ == "__main__":
    main()
