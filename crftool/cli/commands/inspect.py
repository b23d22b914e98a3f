"""`crftool inspect`, which describes a model or explains its labels."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from crftool.cli import console, options, sections
from crftool.corpus.reading import Reading

if TYPE_CHECKING:
    from crftool.api.inspection.explanation import Explanation


@click.command("inspect", cls=sections.Command)
@click.argument("model_path", metavar="[MODEL]", default=options.DEFAULT_MODEL)
@click.option("--explain", metavar="FILE", help="Tag FILE, and show which attributes decided each token.")
@click.option(
    "--top",
    type=click.IntRange(1, 10_000),
    default=5,
    show_default=True,
    metavar="N",
    help="Entries in each list.",
)
@options.as_json
@options.reading
def command(model_path: str, explain: str | None, top: int, as_json: bool, reading: Reading) -> None:
    """Show what a model is, and what it has learned.

    \b
    Example:
      crftool inspect chunker.crf
      crftool inspect chunker.crf --explain test.txt
    """
    from crftool.api.inspection import description, explanation
    from crftool.corpus.open_file import Purpose
    from crftool.corpus.reader import read_batches
    from crftool.tagging.fit import expectation_of
    from crftool.tagging.labeller import Labeller

    model = options.open_model(model_path, reading.encoding)
    if explain:
        labeller = Labeller(model)
        for batch in read_batches([explain], reading, expectation_of(model, Purpose.TAG)):
            for tokens in explanation.explain(labeller, batch, top):
                if as_json:
                    console.write_json(list(map(_record, tokens)), indent=None)
                else:
                    console.write_lines(_explanation_lines(tokens))
    elif as_json:
        console.write_json(description.describe(model, top))
    else:
        console.write_lines(_description_lines(description.describe(model, top), top))


def _description_lines(facts: dict[str, Any], top: int) -> Iterator[str]:
    def section(title: str, rows: list[list[str]], align: str) -> list[str]:
        return ["", title, *(f"  {line}" for line in console.table(rows, align))] if rows else []

    def pair(entry: dict[str, Any]) -> list[str]:
        return [f"{entry['weight']:+.3f}", f"{entry['from']} -> {entry['to']}"]

    sizes = f"{facts['attributes']:,} attributes, {facts['weights']:,} weights"
    yield f"A {facts['type']} model: {len(facts['labels']):,} labels, {sizes}"
    yield f"Labels: {' '.join(facts['labels'])}"
    if facts["scheme"]:
        yield f"Only sequences that {facts['scheme'].upper()} allows are output."
    if facts["nested"]:
        yield "It finds nested spans. What follows is of the head that finds the outermost."
    record = [
        [name, f"{value:g}" if isinstance(value, float) else str(value)]
        for name, value in facts["training"].items()
    ]
    yield from section("Training", record, "<")
    yield from section("Template", [[line] for line in facts["template"]], "<")
    yield from section(
        "Word tables", [[name, f"{size:,} entries"] for name, size in facts["tables"].items()], "<"
    )
    yield from section("Word vectors", [[f"{facts['vectors']:,} words"]] if facts["vectors"] else [], "<")
    yield from section("Encoder", [[facts["encoder"]]] if facts["encoder"] else [], "<")
    yield from section("Gates", [[f"{gate['gate']:.4f}", gate["line"]] for gate in facts["gates"]], "><")
    transitions = facts["transitions"]
    yield from section("Likeliest transitions", list(map(pair, transitions[:top])), "><")
    others = transitions[top:]
    yield from section("Least likely transitions", list(map(pair, reversed(others[-top:]))), "><")
    strongest = [[*pair(entry), entry["attribute"]] for entry in facts["strongest_pairs"]]
    yield from section("Strongest attributes of label pairs", strongest, "><")
    for state, entries in facts["strongest"].items():
        rows = [[f"{entry['weight']:+.3f}", entry["attribute"]] for entry in entries]
        yield from section(f"Strongest attributes of {state}", rows, "><")


def _record(token: "Explanation") -> dict[str, Any]:
    return token._asdict() | {"attributes": [entry._asdict() for entry in token.attributes]}


def _explanation_lines(tokens: list["Explanation"]) -> Iterator[str]:
    for token in tokens:
        state = "" if token.state == token.label else f" as {token.state}"
        yield f"{token.token}  {token.label}{state}, rather than {token.runner_up}"
        yield from (f"  {entry.effect:+8.3f}  {entry.attribute}" for entry in token.attributes)
    yield ""
