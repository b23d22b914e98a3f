"""One small corpus in whatever form a test needs, and what the readers make of a file."""

import json

from crftool.corpus.guesses.unknown import known_labels
from crftool.corpus.labels.chunks import Chunking
from crftool.corpus.reading import Reading
from crftool.corpus.whole import read_corpus

from support import CASES, sentences_of

CLEAN = CASES / "same/clean.txt"
MISREAD, TOOLS, FOREIGN = (CASES / name for name in ("misread", "tools", "foreign"))
SENTENCES = sentences_of(CLEAN.read_text())
RECORDS = [json.loads(line) for line in (CASES / "same/doccano.jsonl").read_text().splitlines()]


def as_rows(row, between="\n", sentences=SENTENCES):
    """The corpus with each token as `row` formats it, from `word`, `label`, `number` and `sentence`."""
    return between.join(
        "".join(
            row.format(word=word, label=label, number=number, sentence=sentence) + "\n"
            for number, (word, label) in enumerate(rows, 1)
        )
        for sentence, rows in enumerate(sentences, 1)
    )


def lines_of(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def records_in(text):
    return [json.loads(line) for line in text.splitlines()]


def corpus_in(source, **options):
    return read_corpus([source if isinstance(source, list) else str(source)], Reading.pop_from(options))


def rows_in(source, **options):
    """Each sentence's words and labels."""
    corpus = corpus_in(source, **options)
    rows = list(map(list, zip(corpus.words.texts(), corpus.labels.texts(), strict=True)))
    return [rows[start:end] for start, end in zip(corpus.offsets, corpus.offsets[1:], strict=False)]


def entities(source, **options):
    """Each chunk whose labels are known, as WORDS/TYPE."""
    corpus = corpus_in(source, **options)
    labels = known_labels(corpus)
    # An unknown label's code is -1, which picks the last row of the chunking: a sentence's edge.
    firsts, lasts, kinds, _ = Chunking(labels.values.as_texts()).chunks(labels.codes, corpus.offsets)
    words = corpus.words.texts()
    return [f"{' '.join(words[a : b + 1])}/{kind}" for a, b, kind in zip(firsts, lasts, kinds, strict=True)]
