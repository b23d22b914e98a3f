"""The reports of one model's scores, and of its redaction."""

from collections.abc import Iterator
from typing import Any

from crftool.cli import console
from crftool.cli.console import percent
from crftool.tagging.evaluation.scores import CHUNK

LONGEST_EXAMPLE = 60  # the characters shown of an example of a confusion
EXAMPLES = 2  # shown for each confusion
HEADINGS = ("precision", "recall", "F1", "gold", "found", "correct")


def score_lines(report: dict[str, Any]) -> Iterator[str]:
    def row(name: str, counts: dict[str, Any]) -> list[str]:
        shares = [percent(counts[key]) for key in ("precision", "recall", "f1")]
        return [name, *shares, *(str(counts[key]) for key in ("gold", "found", "correct"))]

    by_chunk = report["unit"] == CHUNK
    rows = [["chunk" if by_chunk else "label", *HEADINGS]]
    if any(report["types"]):  # A segmenter's chunks have no types.
        rows += [row(name or "-", counts) for name, counts in report["types"].items()]
    if report["f1"] is not None:
        rows.append(row("overall", report))
    yield from console.table(rows, "<>")
    if report["confusions"]:
        rows = [["count", "gold", "predicted", "examples"]]
        for each in report["confusions"]:
            examples = " | ".join(
                example["text"][:LONGEST_EXAMPLE] for example in each["examples"][:EXAMPLES]
            )
            rows.append([str(each["count"]), each["gold"], each["predicted"], examples])
        yield from ("", *console.table(rows, "><"))
    if curve := report.get("curve"):
        yield from (
            "",
            *console.table([["threshold", *HEADINGS], *(row(f"{x['threshold']:g}", x) for x in curve)], ">"),
        )
    yield ""
    if top := report.get("top"):
        yield f"at {top['k']}: precision {percent(top['precision'])}%, recall {percent(top['recall'])}%"
    if columns := report.get("columns"):
        yield "accuracy by column: " + ", ".join(f"{name} {percent(x)}%" for name, x in columns.items())
    f1 = "" if report["f1"] is None else f", {report['unit']} F1 {percent(report['f1'])}"
    sizes = f"{report['sentences']} sentences, {report['tokens']} tokens"
    if report["unknown"]:
        sizes += f" ({report['unknown']} more have no label, and are left out)"
    yield f"{sizes}: accuracy {percent(report['accuracy'])}%{f1}"


def exposure_lines(report: dict[str, Any]) -> Iterator[str]:
    if curve := report.get("curve"):
        keys = "exposed_spans", "exposed_documents", "needlessly_masked"
        rows = [[f"{each['threshold']:g}", *(f"{each[key]:,}" for key in keys)] for each in curve]
        yield from (*console.table([["threshold", *(key.replace("_", " ") for key in keys)], *rows], ">"), "")

    def share(part: str, whole: str) -> str:
        return f"{report[part]:,} of {report[whole]:,} ({percent(report[part] / max(report[whole], 1))}%)"

    yield f"At the threshold {report['threshold']:g}:"
    yield f"Spans left partly or wholly exposed: {share('exposed_spans', 'spans')}"
    yield f"Documents that have one: {share('exposed_documents', 'documents')}"
    yield f"Other characters masked: {share('needlessly_masked', 'other_characters')}"
