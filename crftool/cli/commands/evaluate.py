"""`crftool eval`, which scores one model or compares several."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from crftool.base.errors import OptionError
from crftool.base.files import atomic_write
from crftool.base.machine import thread_count
from crftool.base.settings import DISAGREEMENTS, REDACT_FROM
from crftool.cli import console, options, sections
from crftool.corpus.reading import Reading
from crftool.tagging.evaluation.scores import CHUNK, TOKEN
from crftool.tagging.request import checked_threshold

if TYPE_CHECKING:
    from crftool.tagging.evaluation.files import LabelledCorpus
    from crftool.tagging.labeller import Labeller

# These are the thresholds of --curve, for spans and for redaction.
SPAN_THRESHOLDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
MASK_THRESHOLDS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5)


class Scoring(NamedTuple):
    """The options that say what to count, and what to report."""

    confusions: int
    disagreements: int
    as_json: bool
    as_html: bool
    unit: str | None = None
    top: int | None = None
    threshold: float | None = None
    redact: bool = False
    curve: bool = False
    plot: str | None = None

    @property
    def has_curve(self) -> bool:
        return self.curve or self.plot is not None


@click.command("eval", cls=sections.Command)
@click.argument("file", default=options.STANDARD)
@click.option(
    "-m",
    "--model",
    "model_paths",
    multiple=True,
    default=[options.DEFAULT_MODEL],
    metavar="FILE",
    help=f"The model file; repeat it to compare models.  [default: {options.DEFAULT_MODEL}]",
)
@click.option("--tagged", is_flag=True, help="FILE ends in a gold and a predicted column; use no model.")
@click.option("--top", type=click.IntRange(1), metavar="K", help="Add precision and recall at K.")
@click.option(
    "--confusions",
    type=click.IntRange(0),
    default=10,
    show_default=True,
    metavar="N",
    help="How many to list.",
)
@click.option(
    "--disagreements",
    type=click.IntRange(0),
    default=DISAGREEMENTS,
    show_default=True,
    metavar="N",
    help="How many sentences to show on which models differ.",
)
@click.option("--by", "unit", type=click.Choice([CHUNK, TOKEN]), help="[default: chunk, if labels mark any]")
@click.option(
    "--threshold", type=float, metavar="P", help="Score the spans, or the redaction, of this threshold."
)
@click.option(
    "--redact", is_flag=True, help="Count what tag --redact would leave exposed, and mask needlessly."
)
@click.option("--curve", is_flag=True, help="Add a table of the scores at many thresholds.")
@click.option("--plot", metavar="FILE.png", help="Draw that table; needs matplotlib.")
@options.as_json
@options.as_html
@options.reading
@options.threads
@options.quiet
@options.gather("scoring", Scoring)
def command(
    file: str,
    model_paths: tuple[str, ...],
    tagged: bool,
    scoring: Scoring,
    reading: Reading,
    threads: int | None,
) -> None:
    """Tag a labelled FILE and score the result, as conlleval does.

    \b
    Example:
      crftool eval -m chunker.crf test.txt
      crftool eval -m old.crf -m new.crf test.txt
      crftool eval -m notes.crf --redact --curve test.jsonl
      crf_test -m model test.txt | crftool eval --tagged
    """
    from crftool.cli.reports.scores import exposure_lines, score_lines
    from crftool.tagging.evaluation.files import LabelledCorpus

    _check(scoring, tagged, is_comparison=len(model_paths) > 1)
    corpus, threads = LabelledCorpus([file], reading, scoring.unit), thread_count(threads)
    if len(model_paths) > 1:
        _compare_models(model_paths, corpus, scoring, threads)
        return
    if scoring.as_html:
        console.write_bytes(_page_of_errors(None if tagged else model_paths[0], corpus, scoring, threads))
        return
    if scoring.plot:
        options.check_plot(scoring.plot, [file, *model_paths])
    if scoring.redact:
        report = _exposure(model_paths[0], corpus, scoring, threads)
    else:
        report = _scores(None if tagged else model_paths[0], corpus, scoring, threads)
    if scoring.as_json:
        console.write_json(report)
    else:
        console.write_lines(exposure_lines(report) if scoring.redact else score_lines(report))
    if scoring.plot:
        from crftool.cli.reports.curves import draw

        with atomic_write(scoring.plot) as picture:
            draw(report["curve"], picture)


def _check(scoring: Scoring, tagged: bool, is_comparison: bool) -> None:
    """Refuse options that do not go together."""
    if scoring.threshold is not None:
        checked_threshold(scoring.threshold)
    of_probabilities = scoring.threshold or scoring.redact or scoring.has_curve
    if is_comparison and (tagged or scoring.top):
        raise OptionError("--tagged and --top score one result; leave them out to compare models")
    if tagged and scoring.top:
        raise OptionError("--top needs a model's ranking, which --tagged does not have")
    if of_probabilities and (tagged or is_comparison):
        raise OptionError("--threshold, --redact, --curve and --plot need one model; name just that, with -m")
    if scoring.as_html and (
        is_comparison or scoring.as_json or scoring.redact or scoring.has_curve or scoring.top
    ):
        raise OptionError("--format html shows one model's errors; leave out the options for other reports")
    if scoring.redact and (scoring.top or scoring.unit):
        raise OptionError("--redact counts spans and characters; leave out --top and --by")


def _scores(
    model_path: str | None, corpus: "LabelledCorpus", scoring: Scoring, threads: int
) -> dict[str, Any]:
    """Return the report of a model's scores or, without one, of the file's own predictions."""
    from crftool.corpus.notes import announce
    from crftool.tagging.evaluation.files import Measures, evaluate_model, evaluate_tagged
    from crftool.tagging.evaluation.report import counts_record, report_of

    if model_path is None:
        evaluation, notes = evaluate_tagged(corpus)
    else:
        labeller = _labeller(model_path, corpus, scoring)
        measures = Measures(scoring.top, scoring.threshold, SPAN_THRESHOLDS[0] if scoring.has_curve else None)
        evaluation, notes = evaluate_model(labeller, corpus, threads, measures)
    announce(notes)
    report = report_of(evaluation, scoring.confusions)
    if scoring.has_curve:
        by_threshold = evaluation.by_threshold(SPAN_THRESHOLDS).items()
        report["curve"] = [
            {"threshold": threshold, **counts_record(counts)} for threshold, counts in by_threshold
        ]
    return report


def _page_of_errors(
    model_path: str | None, corpus: "LabelledCorpus", scoring: Scoring, threads: int
) -> bytes:
    from crftool.corpus.notes import announce
    from crftool.corpus.shape import RowShape
    from crftool.tagging.evaluation.errors import Errors
    from crftool.tagging.evaluation.files import Measures, evaluate_model, evaluate_tagged

    if model_path is None:
        errors = Errors(RowShape())
        evaluation, notes = evaluate_tagged(corpus, errors.add)
    else:
        labeller = _labeller(model_path, corpus, scoring)
        errors = Errors(labeller.model.shape)
        measures = Measures(threshold=scoring.threshold, has_probabilities=True)
        evaluation, notes = evaluate_model(labeller, corpus, threads, measures, errors.add)
    announce(notes)
    return errors.as_page(evaluation.scores())


def _labeller(model_path: str, corpus: "LabelledCorpus", scoring: Scoring) -> "Labeller":
    from crftool.tagging.labeller import Labeller

    labeller = Labeller(options.open_model(model_path, corpus.reading.encoding))
    if scoring.threshold or scoring.has_curve:
        labeller.decoder.need_probabilities("a threshold")
    return labeller


def _exposure(model_path: str, corpus: "LabelledCorpus", scoring: Scoring, threads: int) -> dict[str, Any]:
    """Return the report of a model's redaction."""
    from crftool.corpus.notes import announce
    from crftool.tagging.evaluation.exposure import evaluate_redaction

    thresholds = [scoring.threshold or REDACT_FROM, *(MASK_THRESHOLDS if scoring.has_curve else ())]
    results, notes = evaluate_redaction(
        options.open_labeller(model_path, corpus.reading), corpus, threads, thresholds
    )
    announce(notes)
    report, *curve = ({"threshold": x, **each._asdict()} for x, each in zip(thresholds, results, strict=True))
    return report | {"curve": curve} if curve else report


def _compare_models(paths: Sequence[str], corpus: "LabelledCorpus", scoring: Scoring, threads: int) -> None:
    from crftool.cli.reports.comparison import comparison_lines, with_dicts
    from crftool.tagging.evaluation.comparison import compare

    labellers = [_labeller(path, corpus, scoring) for path in paths]
    comparison = compare(labellers, corpus, scoring.disagreements, threads)
    if scoring.as_json:
        console.write_json({"models": list(paths), **with_dicts(vars(comparison))})
    else:
        console.write_lines(comparison_lines(comparison, paths))
