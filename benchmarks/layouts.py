"""A corpus of words and entities, written in every layout and as raw text: scores and times.

python benchmarks/layouts.py esp.train esp.testb
"""

import csv
import io
import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import crftool

Corpus = list[list[tuple[str, str]]]
Spans = list[tuple[int, int, str]]

LARGE_TOKENS = 2_000_000
NO_SPACE_BEFORE, NO_SPACE_AFTER = re.compile(r"[.,;:!?)%]+"), re.compile(r"[(¿¡]")


def read(path: str) -> Corpus:
    blocks = re.split(r"\n\s*\n", Path(path).read_text("utf-8").strip())
    return [[(row.split()[0], row.split()[-1]) for row in block.split("\n")] for block in blocks]


def typed(rows: list[tuple[str, str]]) -> tuple[str, Spans]:
    """A sentence with its punctuation closed up, as people type it, and its entities."""
    text, spans, is_quoting, is_glued, previous = "", [], False, True, "O"
    for word, label in rows:
        closes = NO_SPACE_BEFORE.fullmatch(word) or (word == '"' and is_quoting)
        text += "" if is_glued or closes else " "
        is_quoting ^= word == '"'
        is_glued = bool(NO_SPACE_AFTER.fullmatch(word)) or (word == '"' and is_quoting)
        if label[0] == "I" and label[1:] == previous[1:]:
            spans[-1] = spans[-1][0], len(text) + len(word), label[2:]
        elif label != "O":
            spans.append((len(text), len(text) + len(word), label[2:]))
        text, previous = text + word, label
    return text, spans


def columns(row: str, head: str = "", respell: str = r"\1-\2") -> Callable[[Corpus], str]:
    def render(corpus: Corpus) -> str:
        lines = []
        for number, rows in enumerate(corpus, 1):
            lines += [head.format(number)] * bool(head)
            lines += [row.format(k, w, re.sub("(.)-(.*)", respell, x)) for k, (w, x) in enumerate(rows, 1)]
            lines.append("")
        return "\n".join(lines) + "\n"

    return render


def spreadsheet(header: list[str], separator: str, named_once: bool) -> Callable[[Corpus], str]:
    def render(corpus: Corpus) -> str:
        writer = csv.writer(out := io.StringIO(), delimiter=separator)
        writer.writerow(header)
        for number, rows in enumerate(corpus, 1):
            writer.writerows(["" if named_once and k else number, *row] for k, row in enumerate(rows))
        return out.getvalue()

    return render


def records(record: Callable[[list[tuple[str, str]]], dict]) -> Callable[[Corpus], str]:
    return lambda corpus: "".join(json.dumps(record(rows)) + "\n" for rows in corpus)


def prodigy_task(rows: list[tuple[str, str]]) -> dict:
    text, spans = typed(rows)
    return {
        "text": text,
        "spans": [{"start": a, "end": b, "label": x} for a, b, x in spans],
        "answer": "accept",
    }


def label_studio_task(rows: list[tuple[str, str]]) -> dict:
    text, spans = typed(rows)
    results = [{"value": {"start": a, "end": b, "text": text[a:b], "labels": [x]}} for a, b, x in spans]
    return {"data": {"text": text}, "annotations": [{"result": results}]}


def write_brat(corpus: Corpus, folder: Path) -> None:
    """Documents of 25 sentences, each on a line of its own."""
    folder.mkdir()
    for first in range(0, len(corpus), 25):
        document, lines = "", []
        for text, spans in map(typed, corpus[first : first + 25]):
            for start, end, label in spans:
                extent = f"{len(document) + start} {len(document) + end}"
                lines.append(f"T{len(lines) + 1}\t{label} {extent}\t{text[start:end]}\n")
            document += text + "\n"
        (folder / f"{first}.txt").write_text(document, "utf-8")
        (folder / f"{first}.ann").write_text("".join(lines), "utf-8")


LAYOUTS: dict[str, Callable[[Corpus], str]] = {
    "clean.txt": columns("{1} {2}"),
    "numbered.tsv": columns("{0}\t{1}\t{2}"),
    "notes.iob2": columns("{0}\t{1}\t{2}\t-\t-", "# sent_id = {}"),
    "comments.conll": columns("{1} _ _ {2}", "# id {}\tdomain=es"),
    "label-first.bio": columns("{2}\t{1}"),
    "docstart.conll": lambda corpus: "-DOCSTART- -X- O\n" + columns("{1} -X- _ {2}")(corpus),
    "underscore.txt": columns("{1} {2}", respell=r"\1_\2"),
    "role-last.txt": columns("{1} {2}", respell=r"\2-\1"),
    "named-once.csv": spreadsheet(["Sentence #", "Word", "Tag"], ",", named_once=True),
    "each-row.csv": spreadsheet(["sentence_id", "words", "labels"], ";", named_once=False),
    "word-tag.txt": lambda corpus: "".join(" ".join(map("/".join, rows)) + "\n" for rows in corpus),
    "tokens.jsonl": records(lambda rows: {"tokens": [w for w, _ in rows], "ner_tags": [x for _, x in rows]}),
    "doccano.jsonl": records(lambda rows: dict(zip(("text", "label"), typed(rows), strict=True))),
    "prodigy.jsonl": records(prodigy_task),
    "label-studio.json": lambda corpus: json.dumps(list(map(label_studio_task, corpus))),
}


def run(*arguments: object) -> bytes:
    command = [sys.executable, "-m", "crftool", *map(str, arguments), "-q"]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


def seconds(*arguments: object) -> float:
    times = []
    for _ in range(3):
        began = time.perf_counter()
        run(*arguments, "-o", "/dev/null")
        times.append(time.perf_counter() - began)
    return min(times)


def main(train: Corpus, test: Corpus, folder: Path) -> None:
    for name in (*LAYOUTS, "brat"):
        for part, corpus in (("train", train), ("test", test)):
            if name == "brat":
                write_brat(corpus, folder / f"{part}-{name}")
            else:
                (folder / f"{part}-{name}").write_text(LAYOUTS[name](corpus), "utf-8", newline="")
        tagger = crftool.train(folder / f"train-{name}")
        print(f"{name:20} F1 {100 * tagger.evaluate(folder / f'test-{name}').f1:.2f}", flush=True)
        if name == "clean.txt":
            tagger.save(folder / "model")

    sentences, model = list(map(typed, test)), folder / "model"
    text = "".join(text + "\n" for text, _ in sentences)
    (folder / "raw").write_text(text, "utf-8")
    answers = map(json.loads, run("tag", "-m", model, "--text", folder / "raw").splitlines())
    found = {
        (k, x["start"], x["end"], x["label"]) for k, answer in enumerate(answers) for x in answer["spans"]
    }
    gold = {(k, *span) for k, (_, spans) in enumerate(sentences) for span in spans}
    print(f"{'tag --text':20} F1 {200 * len(found & gold) / (len(found) + len(gold)):.2f}")

    copies = LARGE_TOKENS // sum(map(len, test))
    (folder / "raw").write_text(text * copies, "utf-8")
    (folder / "words").write_text(columns("{1}")(test) * copies, "utf-8")
    plain, raw = (
        seconds("tag", "-m", model, folder / "words"),
        seconds("tag", "-m", model, "--text", folder / "raw"),
    )
    print(f"{copies} copies: columns {plain:.2f} s, raw text {raw:.2f} s, ratio {raw / plain:.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(read(sys.argv[1]), read(sys.argv[2]), Path(scratch))
