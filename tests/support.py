"""Small things that many tests need."""

import json
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from crftool.base.settings import Settings
from crftool.corpus.reading import Reading
from crftool.corpus.sentences import Sentences
from crftool.corpus.whole import read_corpus
from crftool.features.template_files import load_template, parse_template
from crftool.learning.data.loading import prepare
from crftool.learning.run import Training
from crftool.sample import sample_path

ROOT = Path(__file__).parent.parent
CASES = ROOT / "tests" / "cases"
TRAIN, TEST = sample_path("train"), sample_path("test")
SMALL = "U0:%x[0,0]\nU1:%x[0,1]\nU2:%x[-1,1]/%x[0,1]\nB\n"
MIXED = SMALL + "B1:%x[0,1]\n"
COMMAND = [sys.executable, "-m", "crftool"]


def write(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def sentences_of(text):
    """Lists of rows, from the text of a clean column file."""
    return [[line.split() for line in block.splitlines()] for block in text.split("\n\n") if block.strip()]


def joined(sentences):
    return [row for rows in sentences for row in rows]


def training_of(corpus, template, encoding="utf-8", **options):
    """The corpus is a path or a list of sentences; the template is a path, a name or text."""
    rows = read_corpus([str(corpus)], Reading(encoding)) if isinstance(corpus, Path) else Sentences.of(corpus)
    text = str(template)
    parsed = parse_template(text.split("\n"), "template") if "\n" in text else load_template(text)
    settings = Settings(**options)
    return Training(prepare(rows, parsed, settings), settings)


def retrained(training, data, **options):
    """A run on other data with the same attributes and labels."""
    return Training(replace(training.task, data=data), Settings(**options))


def objective_of(*arguments, **options):
    return training_of(*arguments, **options).finish().training["objective"]


def scores(cli, *arguments):
    return json.loads(cli.ok("eval", "--json", *arguments).out)


def last_record(path):
    return json.loads(Path(path).read_text().splitlines()[-1])


def start(*arguments, **options):
    """A real process, with pipes on all three streams."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(
        [*COMMAND, *map(str, arguments)], **pipes | {"preexec_fn": _heed_signals} | options
    )


def _heed_signals():
    """Tests that run in the background, or under nohup, would pass on that these are ignored."""
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


def features_of(rows):
    """A dict for each token, as users of python-crfsuite make them."""
    tokens = [{"bias": 1.0, "word": word, "tag": tag, "size": len(word) / 4} for word, tag, _ in rows]
    for token, (word, tag, _) in zip(tokens[1:], rows, strict=False):
        token["before"] = {"tag": tag, "title": word.istitle()}
    return tokens
