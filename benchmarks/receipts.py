"""Fields of receipts: what coordinates add to OCR tokens, and how often the likeliest total is right.

The folder holds `box/` and `key/` of the ICDAR 2019 SROIE task (Huang and others). That gives each field's
text and not its place, so the labels here are made by matching. Each fifth of them is held out in turn.
"""

import argparse
import json
import re
from pathlib import Path

import crftool

from runs import print_heading, print_row

FOLDS = 5
FIELDS = ("company", "address", "date", "total")


def rows_of(boxes: Path, fields: dict[str, str]) -> list[list[str]]:
    """A row for each word: its text, the left and top of its box in pixels, and its label."""
    rows = []
    for line in filter(str.strip, boxes.read_text("utf-8").splitlines()):
        left, top, right, *_, text = line.split(",", 8)
        for word in re.finditer(r"\S+", text):
            x = int(left) + (int(right) - int(left)) * word.start() // len(text)
            rows.append([word[0], str(x), top, "O"])
    for name in FIELDS:
        for place, row in enumerate(matching(rows, fields.get(name, ""), name)):
            row[-1] = f"{'I' if place else 'B'}-{name}"
    return rows


def matching(rows: list[list[str]], value: str, name: str) -> list[list[str]]:
    """The first run of rows that spells the value, spaces aside; for a total, the first after that word."""
    wanted, runs = "".join(value.split()), []
    for first in range(len(rows)):
        last, spelled = first, ""
        while last < len(rows) and wanted.startswith(spelled + rows[last][0]) and rows[last][-1] == "O":
            last, spelled = last + 1, spelled + rows[last][0]
        if wanted and spelled == wanted:
            is_headed = any("TOTAL" in row[0] for row in rows[max(first - 5, 0) : first])
            runs.append((name == "total" and not is_headed, first, last))
    _, first, last = min(runs, default=(False, 0, 0))
    return rows[first:last]


def receipts_in(folder: Path) -> list[tuple[list[list[str]], dict[str, str]]]:
    keys = [(path, json.loads(path.read_text("utf-8"))) for path in sorted((folder / "key").glob("*.json"))]
    return [(rows_of(folder / "box" / f"{path.stem}.csv", fields), fields) for path, fields in keys]


def likeliest_total(tagger: crftool.Tagger, rows: list[list[str]], threshold: float | None) -> str:
    chunks = [chunk for chunk in tagger.chunks(rows, threshold=threshold) if chunk.type == "total"]
    return max(chunks, key=lambda chunk: chunk.probability).text if chunks else ""


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("folder", type=Path)
    receipts = receipts_in(arguments.parse_args().folder)
    totals = [fields["total"].replace(" ", "") for _, fields in receipts]
    print_heading("Columns", "F1 of each fifth", "Mean", "Totals right by the best path", "By a threshold")
    for name, columns in (("Words", (0, 3)), ("Words, x and y", (0, 1, 2, 3))):
        sentences = [[[row[k] for k in columns] for row in rows] for rows, _ in receipts]
        f1s, right = [], {None: 0, 0.001: 0}
        for fold in range(FOLDS):
            tagger = crftool.train([rows for k, rows in enumerate(sentences) if k % FOLDS != fold])
            f1s.append(100 * tagger.evaluate(sentences[fold::FOLDS]).f1)
            for rows, total in zip(sentences[fold::FOLDS], totals[fold::FOLDS], strict=True):
                for threshold in right:
                    found = likeliest_total(tagger, [row[:-1] for row in rows], threshold)
                    right[threshold] += bool(total) and found.replace(" ", "") == total
        counts = (f"{count} of {len(receipts)}" for count in right.values())
        print_row(name, ", ".join(f"{f1:.1f}" for f1 in f1s), f"{sum(f1s) / FOLDS:.1f}", *counts)


if __name__ == "__main__":
    main()
