"""crf_learn, with CRF++'s options, log and model formats."""

import functools
import logging
import math
import re
import time
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, NoReturn

import click

from crftool import __version__
from crftool.base.errors import InputError, OptionError
from crftool.base.files import replacing
from crftool.base.machine import usable_cpus
from crftool.base.settings import CRFPP, Settings
from crftool.cli.process import run_and_exit
from crftool.cli.training import keeping_the_work

if TYPE_CHECKING:
    from crftool.features.dataset import Dataset
    from crftool.learning.run import Training
    from crftool.model.model import Model

ALGORITHMS = ("CRF", "CRF-L2", "CRF-L1", "MIRA")
USUAL_ETA = 1e-4


def _cut_off(_: click.Context, __: click.Parameter, given: str) -> int:
    """CRF++ takes what is not a whole number for 0, and scripts that say 3.0 have always had that."""
    if given.isdecimal():
        return int(given)
    if not re.fullmatch(r"\d*\.\d*", given):
        raise click.BadParameter("give a whole number.")
    logging.getLogger(__name__).warning(
        "-f %s is no whole number, so, as in CRF++, nothing is dropped", given
    )
    return 0


@click.command("crf_learn", context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("paths", nargs=-1, metavar="TEMPLATE TRAIN MODEL")
@click.option(
    "-f", "--freq", default="1", callback=_cut_off, metavar="N", help="Drop attributes seen fewer times."
)
@click.option("-m", "--maxiter", type=click.IntRange(0), default=10_000, metavar="N", help="The most passes.")
@click.option("-c", "--cost", type=float, default=1.0, metavar="C", help="The inverse of the penalty.")
@click.option(
    "-e", "--eta", type=float, default=USUAL_ETA, help="Stop at least as near the optimum as CRF++."
)
@click.option("-a", "--algorithm", type=click.Choice(ALGORITHMS, case_sensitive=False), default="CRF")
@click.option("-p", "--thread", type=click.IntRange(0), default=0, metavar="N", help="[default: every CPU]")
@click.option("-H", "--shrinking-size", type=click.IntRange(1), default=20, metavar="N", help="For MIRA.")
@click.option("-t", "--textmodel", is_flag=True, help="Also write MODEL.txt.")
@click.option("-C", "--convert", is_flag=True, help="Convert a text model to a binary one.")
@click.version_option(__version__, "-v", "--version", prog_name="crf_learn of crftool")
def command(
    paths: tuple[str, ...],
    freq: int,
    maxiter: int,
    cost: float,
    eta: float,
    algorithm: str,
    thread: int,
    shrinking_size: int,
    textmodel: bool,
    convert: bool,
) -> None:
    """Train a CRF++ model. Bytes pass through, whatever their encoding.

    \b
    Example:
      crf_learn -f 3 -c 4.0 template train.data model
      crf_learn -C model.txt model
    """
    from crftool.corpus.reading import AS_CRFPP
    from crftool.corpus.text.decoding import RAW
    from crftool.corpus.whole import read_corpus
    from crftool.features.template_files import load_as_crfpp
    from crftool.learning.data.task import prepare
    from crftool.learning.learners.convergence import default_tolerance
    from crftool.learning.run import Training
    from crftool.model.files.catalogue import check_model_output, load_model
    from crftool.model.files.crfpp_models import template_obstacle

    if len(paths) != (2 if convert else 3):
        raise click.UsageError("give TEXT_MODEL and MODEL." if convert else "give TEMPLATE, TRAIN and MODEL.")
    if not (1e-9 <= cost <= 1e9 and 0 < eta < math.inf):
        raise OptionError("-c must be from 1e-9 to 1e9, and -e above 0")
    *inputs, output = paths
    check_model_output(output, inputs)
    if textmodel:
        check_model_output(f"{output}.txt", inputs)
    if convert:
        _save(load_model(inputs[0], RAW), output, textmodel)
        return

    settings = Settings(
        min_count=max(freq, 1), iterations=max(maxiter, 1), threads=thread or usable_cpus(), l2=1 / cost
    )
    template = load_as_crfpp(inputs[0])
    if obstacle := template_obstacle(template):
        raise InputError(f"{obstacle}; use crftool learn", inputs[0])
    _print(f"crftool {__version__}, in place of CRF++\n\nreading training data: ")
    began = time.perf_counter()
    task = prepare(read_corpus(inputs[1:], AS_CRFPP), template, replace(settings, scheme="none"))
    if algorithm == "MIRA":
        settings = replace(settings, learner="mira", shrinking=shrinking_size)
    else:
        settings = replace(settings, l1=1 / cost, l2=None) if algorithm == "CRF-L1" else settings
        settings = replace(
            settings, tolerance=min(default_tolerance(task.data, settings) * eta / USUAL_ETA, eta * 8, 1)
        )
    training = Training(task, settings)
    _print(f"Done!{time.perf_counter() - began:.2f} s\n")
    header = {
        "Number of sentences": len(task.data),
        "Number of features": training.sizes["weights"],
        "Number of thread(s)": settings.threads,
        "Freq": freq,
        "eta": f"{eta:.5f}",
        "C": f"{cost:.5f}",
        "shrinking size": shrinking_size,
    }
    _print("\n".join(f"{name + ':':<21}{value}" for name, value in header.items()))
    began = time.perf_counter()
    result = functools.partial(training.model, prune=False) if maxiter else training.untrained_model
    with keeping_the_work(training, output, lambda: _save(result(), output, textmodel), CRFPP):
        if maxiter:
            _follow(training, task.data)
    _print(f"\nDone!{time.perf_counter() - began:.2f} s\n")


def _print(text: str) -> None:
    with suppress(OSError):  # if nobody reads the log, the work goes on
        print(text, flush=True)


def _follow(training: "Training", data: "Dataset") -> None:
    import numpy as np

    from crftool.tagging.decoder import Decoder

    previous = None
    for step in training:
        model = training.model(prune=False)
        wrong = Decoder(model).best_states(data) != data.targets.codes
        errors = f"terr={wrong.mean():.5f} serr={np.logical_or.reduceat(wrong, data.offsets[:-1]).mean():.5f}"
        active = model.weight_count
        if training.settings.l1:
            active = int(np.count_nonzero(model.nodes.weights) + np.count_nonzero(model.edges.weights))
        change = abs(previous - step.objective) / previous if previous else 1.0
        _print(
            f"iter={step.number - 1} {errors} act={active} obj={step.objective:.5f} diff={change:.5f}",
        )
        previous = step.objective


def _save(model: "Model", path: str, as_text_too: bool) -> None:
    from crftool.model.files import crfpp
    from crftool.model.files.crfpp_models import to_contents

    contents = to_contents(model, None)
    with replacing(path) as file:
        crfpp.write_binary(contents, file)
    if as_text_too:  # as in CRF++, even if an attribute holds a space
        with replacing(f"{path}.txt", like=path) as file:
            crfpp.write_text(contents, file)


def main() -> NoReturn:
    run_and_exit(command)
