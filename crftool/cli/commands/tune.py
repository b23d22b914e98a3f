"""`crftool tune`, which searches for the best penalties."""

import logging
from contextlib import closing
from typing import TYPE_CHECKING, NamedTuple

import click

from crftool.base.option import LEARNING, MODEL
from crftool.base.settings import TUNING_FOLDS, Settings
from crftool.cli import console, options, sections
from crftool.cli.console import percent
from crftool.cli.training import InputFiles, announce_template, train_and_save

if TYPE_CHECKING:
    from crftool.learning.tuning import Trial

log = logging.getLogger(__name__)


class Trials(NamedTuple):
    """The penalties to try, and the number of folds to try each on."""

    l1s: list[float]
    l2s: list[float]
    folds: int


def _parse_numbers(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> list[float]:
    try:
        return [float(word) for value in values for word in value.split(",")]
    except ValueError:
        raise click.BadParameter("give numbers with commas between them, such as 0.1,1,10.") from None


@click.command("tune", cls=sections.Command)
@options.template
@options.corpus
@options.model
@options.vectors
@options.encoder
@options.under(
    MODEL,
    "--l2",
    "l2s",
    multiple=True,
    callback=_parse_numbers,
    metavar="X,Y,...",
    help="[default: 10 down to 0.01]",
)
@options.under(
    MODEL, "--l1", "l1s", multiple=True, callback=_parse_numbers, metavar="X,Y,...", help="[default: none]"
)
@options.under(LEARNING, "--dev", metavar="FILE", help="Judge on this file, rather than by cross-validation.")
@click.option("--folds", type=click.IntRange(2), default=TUNING_FOLDS, show_default=True, metavar="N")
@options.training
@options.cluster
@options.reading
@options.as_json
@options.quiet
@options.gather("files", InputFiles)
@options.gather("trials", Trials)
def command(
    files: InputFiles, settings: Settings, trials: Trials, model_path: str, cluster: str | None, as_json: bool
) -> None:
    """Find the best penalties, and save the model trained with them.

    \b
    Example:
      crftool tune -t chunking -c train.txt --l2 0.1,0.3,1,3
    """
    from crftool.learning.tuning import Search, grid
    from crftool.model.files.catalogue import check_model_output

    candidates = grid(settings, trials.l1s, trials.l2s)
    check_model_output(model_path, files.paths)
    search = Search(files.open(settings.threads), candidates, trials.folds, cluster)
    if not files.template:
        announce_template(search.task)
    with console.Progress("trial", search.trial_count) as progress, closing(iter(search)) as results:
        for trial in results:
            progress.step(f"l1 {trial.l1:g}, l2 {trial.l2:g}, {console.scores(trial.f1, trial.accuracy)}")
    train_and_save(search.best_training(), model_path)
    log.info("Saved %s.", model_path)

    summary = search.summary()
    best = search.best()
    if as_json:
        console.write_json({"best": _record(best), "trials": list(map(_record, summary))})
    else:
        console.write_lines(_table(summary, best, has_folds=not files.dev))


def _record(trial: "Trial") -> dict[str, float | None]:
    deviation = None if trial.f1 is None else trial.deviation
    return {
        "l1": trial.l1,
        "l2": trial.l2,
        "f1": trial.f1,
        "f1_deviation": deviation,
        "accuracy": trial.accuracy,
    }


def _table(summary: list["Trial"], best: "Trial", has_folds: bool) -> list[str]:
    """Return the lines of a table of trials, with each deviation after the score that it belongs to."""
    rows = []
    for trial in summary:
        row = {"l1": f"{trial.l1:g}", "l2": f"{trial.l2:g}"}
        deviation = {"deviation": percent(trial.deviation)} if has_folds else {}
        if trial.f1 is None:
            row |= {"accuracy": percent(trial.accuracy), **deviation}
        else:
            row |= {"F1": percent(trial.f1), **deviation, "accuracy": percent(trial.accuracy)}
        rows.append(row | {"": "best" if trial == best else ""})
    return console.table([list(rows[0]), *(list(row.values()) for row in rows)], ">")
