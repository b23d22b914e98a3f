"""`crftool bench`, which compares the costs of unigram and bigram template lines."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import click

from crftool.base.files import atomic_write
from crftool.base.machine import format_bytes
from crftool.base.settings import Settings
from crftool.cli import console, options, sections
from crftool.corpus.reading import Reading
from crftool.sample import sample_path

CNF_MIN_COUNT = 3  # the cut-off of the published figures for cnf


class Output(NamedTuple):
    """The options that say how to present the measurements."""

    per_template: bool
    as_json: bool
    plot: str | None = None


@click.command("bench", cls=sections.Command)
@options.template
@click.option(
    "-c", "--corpus", "corpora", multiple=True, metavar="FILE", help="[default: the bundled sample]"
)
@click.option("--test", metavar="FILE", help="Also train both twins, and score them on this file.")
@options.field(
    Settings,
    "type",
    type=click.Choice(["crf", "cnf"]),
    show_default=False,
    help="cnf adds one epoch of SGD, with -f 3.",
)
@options.field(Settings, "min_count")
@options.field(Settings, "sparse")
@options.threads
@click.option("--per-template", is_flag=True, help="List each line's attributes and weights.")
@click.option("--plot", metavar="FILE.png", help="Draw the result; needs matplotlib.")
@options.as_json
@options.reading
@options.quiet
@options.gather("settings", Settings)
@options.gather("output", Output)
def command(
    template: str | None,
    corpora: tuple[str, ...],
    test: str | None,
    settings: Settings,
    reading: Reading,
    output: Output,
) -> None:
    """Measure what a template costs as all unigram lines and as all bigram lines.

    The template is chunking unless -t names another.

    \b
    Example:
      crftool bench -t chunking -c train.txt --test test.txt -f 3
    """
    from crftool.api.bench.comparison import compare
    from crftool.corpus.notes import announce
    from crftool.corpus.open_file import Expectation, Purpose
    from crftool.corpus.whole import expectation_from, read_corpus
    from crftool.features.placing import placed
    from crftool.features.template_files import load_template
    from crftool.learning.data.loading import Inputs, load_corpus

    if settings.type == "cnf" and click.get_current_context().params["min_count"] is None:
        settings = replace(settings, min_count=CNF_MIN_COUNT)
    if output.plot:
        options.check_plot(output.plot, [path for path in (template, *corpora, test) if path])
    parsed = load_template(template or "chunking", reading.encoding)
    corpus = load_corpus(Inputs(corpora or [str(sample_path("train"))], reading, parsed), settings)
    parsed = placed(parsed, corpus)
    held_out = None
    if test:
        expected = expectation_from(corpus, Expectation(Purpose.SCORE, columns_read=parsed.columns_read))
        held_out = read_corpus([test], reading, expected)
    report = compare(corpus, held_out, parsed, settings)
    announce(corpus.notes)
    if output.as_json:
        console.write_json(report)
    else:
        console.write_lines(_lines(report, output.per_template))
    if output.plot:
        from crftool.api.bench.plot import draw

        with atomic_write(output.plot) as file:
            draw(report, file)


def _milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:,.1f} ms"


def _lines(report: dict[str, Any], per_template: bool) -> Iterator[str]:
    variants = [report["unigram"], report["bigram"]]
    ratios = report["ratios"]
    rows = [["", "unigram", "bigram", "ratio"]]

    def add_row(title: str, show: Callable[[Any], str], *path: str) -> None:
        """Add the figure that the keys in `path` lead to, if both variants have it."""
        values = variants
        for key in path:
            values = [value.get(key) for value in values if value]
        if values and None not in values:
            has_ratio = values[0] and path[-1] not in ("accuracy", "f1", "error", "spread")
            rows.append([title, *map(show, values), f"{values[1] / values[0]:.2f}" if has_ratio else ""])

    count, seconds = "{:,.0f}".format, "{:.2f} s".format
    for name in ("attributes", "weights", "gate_parameters"):
        add_row(name.replace("_", " "), count, name)
    add_row("peak memory", format_bytes, "peak_bytes")
    for lattice in ("scaled", "logsumexp"):
        add_row(f"gradient pass, {lattice} lattice", _milliseconds, lattice, "seconds")
        add_row("  slowest less fastest", _milliseconds, lattice, "spread")
        for part in ("scoring", "lattice", "gradient"):
            add_row(f"  {part}", _milliseconds, lattice, part)
        for name in ("additions", "exponentials", "logsumexp_terms"):
            add_row(f"  {name.replace('_', ' ')}", count, lattice, name)
    add_row("first SGD epoch", seconds, "epoch", "seconds")
    add_row("  tokens wrong, %", console.percent, "epoch", "error")
    add_row("tagging, tokens a second", count, "tokens_per_second")
    add_row("training", seconds, "test", "seconds")
    add_row("  passes", count, "test", "passes")
    add_row("  accuracy", console.percent, "test", "accuracy")
    add_row("  F1", console.percent, "test", "f1")

    yield ", ".join(f"{report[name]:,} {name}" for name in ("sentences", "tokens", "labels", "threads"))
    yield from ("", *console.table(rows, "<>"), "")
    if per_template:
        for variant in variants:
            lines = [[x["line"], count(x["attributes"]), count(x["weights"])] for x in variant["lines"]]
            yield from (*console.table([["line", "attributes", "weights"], *lines], "<>"), "")
    yield (
        f"Bigram lines take {ratios['weights']:.1f} times the weights"
        f" and {ratios['peak_bytes']:.1f} times the memory;"
        f" a pass takes {ratios['scaled']:.1f} times as long on the scaled lattice,"
        f" and {ratios['logsumexp']:.1f} times on the logsumexp one."
    )
