"""crftool tune"""

import logging
from typing import TYPE_CHECKING, Any

import click

from crftool.cli import console, options, sections
from crftool.cli.console import percent
from crftool.cli.following import announce_template, train_and_save
from crftool.cli.vectors import vectors_at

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
@click.option("--folds", type=click.IntRange(2), default=5, show_default=True, metavar="N")
@options.training
@options.cluster
@options.reading
@options.as_json
@options.quiet
def command(
    template: str | None,
    corpora: tuple[str, ...],
    model_path: str,
    vectors_path: str | None,
    l2s: list[float],
    l1s: list[float],
    dev: str | None,
    folds: int,
    cluster: str | None,
    as_json: bool,
    quiet: bool,
    **rest: Any,
) -> None:
    """Find the best penalties, and save the model trained with them.

    \b
    Example:
      crftool tune -t chunking -c train.txt --l2 0.1,0.3,1,3
    """
    from crftool.cluster.connection import connected
    from crftool.corpus.notes import announce
    from crftool.features.template_files import load_template
    from crftool.formats.catalogue import check_model_output
    from crftool.training import pairing, tuning
    from crftool.training.loading import load_task
    from crftool.training.pooling import training_for

    console.be_quiet(quiet)
    corpora += tuple(path for path in rest["partial"] if path not in corpora)
    reading = options.take_reading(rest)
    candidates = tuning.grid(options.make_settings(rest), l1s, l2s)
    for settings in candidates:
        pairing.check_request(settings)
    check_model_output(model_path, [path for path in (template, *corpora, dev, vectors_path) if path])
    parsed = load_template(template, reading.encoding) if template else None
    vectors = vectors_at(vectors_path, candidates[0].threads)
    task, development = load_task(
        corpora, parsed, candidates[0], reading, [dev] if dev else None, None, vectors
    )
    announce(task.notes)
    if not template:
        announce_template(task)

    trials = []
    with (
        connected(cluster, candidates[0].thread_count) as workers,
        console.Progress("trial", len(candidates) * (1 if dev else folds)) as progress,
    ):
        for trial in tuning.try_all(task, development, candidates, folds, workers):
            trials.append(trial)
            l1, l2 = trial.settings.penalties
            progress.step(f"l1 {l1:g}, l2 {l2:g}, {console.scores(trial.f1, trial.accuracy)}")
    summary = tuning.summarise(trials)
    best = tuning.best_of(summary)
    training = training_for(task, best.settings)
    train_and_save(training, model_path)
    log.info("Saved %s.", model_path)

    records = [
        dict(
            zip(("l1", "l2"), trial.settings.penalties, strict=True),
            f1=trial.f1,
            f1_deviation=None if trial.f1 is None else trial.deviation,
            accuracy=trial.accuracy,
        )
        for trial in summary
    ]
    if as_json:
        console.write_json({"best": records[summary.index(best)], "trials": records})
        return
    console.write_lines(_table(summary, best, has_folds=not dev))


def _table(summary: list["Trial"], best: "Trial", has_folds: bool) -> list[str]:
    rows = []
    for trial in summary:
        l1, l2 = trial.settings.penalties
        row = {"l1": f"{l1:g}", "l2": f"{l2:g}"}
        row["accuracy" if trial.f1 is None else "F1"] = percent(
            trial.accuracy if trial.f1 is None else trial.f1
        )
        if has_folds:
            row["deviation"] = percent(trial.deviation)
        rows.append(row | {"accuracy": percent(trial.accuracy), "": "best" if trial is best else ""})
    return console.table([list(rows[0]), *(list(row.values()) for row in rows)], ">")
