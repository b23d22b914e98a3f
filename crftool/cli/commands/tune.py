"""crftool tune"""

import logging
from typing import TYPE_CHECKING, Any

import click

from crftool.cli import console, options, sections
from crftool.cli.console import percent
from crftool.cli.following import announce_template, train_and_save
from crftool.cli.inputs import inputs_of, named_files
from crftool.settings import TUNING_FOLDS

if TYPE_CHECKING:
    from crftool.training.tuning import Trial

log = logging.getLogger(__name__)


def _numbers(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> list[float]:
    try:
        return [float(word) for value in values for word in value.split(",")]
    except ValueError:
        raise click.BadParameter("give numbers with commas between them, such as 0.1,1,10.") from None


@click.command("tune", cls=sections.Command)
@options.template
@options.corpus
@options.model
@options.vectors
@click.option(
    "--l2", "l2s", multiple=True, callback=_numbers, metavar="X,Y,...", help="[default: 10 down to 0.01]"
)
@click.option("--l1", "l1s", multiple=True, callback=_numbers, metavar="X,Y,...", help="[default: none]")
@click.option("--dev", metavar="FILE", help="Judge on this file, rather than by cross-validation.")
@click.option("--folds", type=click.IntRange(2), default=TUNING_FOLDS, show_default=True, metavar="N")
@options.training
@options.cluster
@options.reading
@options.as_json
@options.quiet
def command(
    model_path: str,
    l2s: list[float],
    l1s: list[float],
    folds: int,
    cluster: str | None,
    as_json: bool,
    **rest: Any,
) -> None:
    """Find the best penalties, and save the model trained with them.

    \b
    Example:
      crftool tune -t chunking -c train.txt --l2 0.1,0.3,1,3
    """
    from crftool.cluster.connection import connected
    from crftool.corpus.notes import announce
    from crftool.model_files.catalogue import check_model_output
    from crftool.preparation.loading import load_task
    from crftool.training import tuning
    from crftool.training.starting import training_for

    settings = options.settings_of(rest)
    candidates = tuning.grid(settings, l1s, l2s)
    check_model_output(model_path, named_files(rest))
    inputs = inputs_of(rest)
    task, held_out = load_task(inputs, settings)
    announce(task.notes)
    if not inputs.template:
        announce_template(task)

    trials = []
    with (
        connected(cluster, settings.thread_count) as workers,
        console.Progress("trial", len(candidates) * (1 if held_out else folds)) as progress,
    ):
        for trial in tuning.try_all(task, held_out, candidates, folds, workers):
            trials.append(trial)
            progress.step(f"l1 {trial.l1:g}, l2 {trial.l2:g}, {console.scores(trial.f1, trial.accuracy)}")
    summary = tuning.summarise(trials)
    best = tuning.best_of(summary)
    train_and_save(training_for(task, tuning.with_penalties(settings, best.l1, best.l2)), model_path)
    log.info("Saved %s.", model_path)

    if as_json:
        console.write_json({"best": _record(best), "trials": list(map(_record, summary))})
    else:
        console.write_lines(_table(summary, best, has_folds=not held_out))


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
    """The deviation follows the score that it is of."""
    rows = []
    for trial in summary:
        row = {"l1": f"{trial.l1:g}", "l2": f"{trial.l2:g}"}
        if trial.f1 is None:
            row["accuracy"] = percent(trial.accuracy)
        else:
            row["F1"] = percent(trial.f1)
        if has_folds:
            row["deviation"] = percent(trial.deviation)
        rows.append(row | {"accuracy": percent(trial.accuracy), "": "best" if trial is best else ""})
    return console.table([list(rows[0]), *(list(row.values()) for row in rows)], ">")
