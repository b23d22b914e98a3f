"""The `crf_learn` command, with CRF++'s options, log and model formats."""

import functools
import logging
import math
import re
import time
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple, NoReturn

import click

from crftool import __version__
from crftool.base.errors import InputError, OptionError
from crftool.base.files import atomic_write
from crftool.base.machine import usable_cpus
from crftool.base.settings import CRFPP, Settings
from crftool.cli import options
from crftool.cli.process import run_and_exit
from crftool.cli.training import saving_model
from crftool.corpus.reading import LITERAL, Reading

if TYPE_CHECKING:
    from crftool.features.dataset import Dataset
    from crftool.learning.run import Training
    from crftool.model.model import Model

ALGORITHMS = ("CRF", "CRF-L2", "CRF-L1", "MIRA")
DEFAULT_ETA = 1e-4
TOLERANCE_PER_ETA = 8  # Our tolerance is never more than this many times CRF++'s eta.


class Parameters(NamedTuple):
    """CRF++'s options for training, under its names."""

    freq: int
    maxiter: int
    cost: float
    eta: float
    algorithm: str
    thread: int
    shrinking_size: int


def _parse_freq(_: click.Context, __: click.Parameter, given: str) -> int:
    """Return the value of -f. As in CRF++, a number such as 3.0 counts as 0."""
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
    "-f", "--freq", default="1", callback=_parse_freq, metavar="N", help="Drop attributes seen fewer times."
)
@click.option("-m", "--maxiter", type=click.IntRange(0), default=10_000, metavar="N", help="The most passes.")
@click.option("-c", "--cost", type=float, default=1.0, metavar="C", help="The inverse of the penalty.")
@click.option(
    "-e", "--eta", type=float, default=DEFAULT_ETA, help="Stop at least as near the optimum as CRF++."
)
@click.option("-a", "--algorithm", type=click.Choice(ALGORITHMS, case_sensitive=False), default="CRF")
@click.option("-p", "--thread", type=click.IntRange(0), default=0, metavar="N", help="[default: every CPU]")
@click.option("-H", "--shrinking-size", type=click.IntRange(1), default=20, metavar="N", help="For MIRA.")
@click.option("-t", "--textmodel", is_flag=True, help="Also write MODEL.txt.")
@click.option("-C", "--convert", is_flag=True, help="Convert a text model to a binary one.")
@click.version_option(__version__, "-v", "--version", prog_name="crf_learn of crftool")
@options.gather("given", Parameters)
def command(paths: tuple[str, ...], given: Parameters, textmodel: bool, convert: bool) -> None:
    """Train a CRF++ model. Bytes pass through, whatever their encoding.

    \b
    Example:
      crf_learn -f 3 -c 4.0 template train.data model
      crf_learn -C model.txt model
    """
    from crftool.corpus.text.decoding import RAW
    from crftool.model.files.catalogue import check_model_output, load_model

    if len(paths) != (2 if convert else 3):
        raise click.UsageError("give TEXT_MODEL and MODEL." if convert else "give TEMPLATE, TRAIN and MODEL.")
    if not (1e-9 <= given.cost <= 1e9 and 0 < given.eta < math.inf):
        raise OptionError("-c must be from 1e-9 to 1e9, and -e above 0")
    *inputs, output = paths
    check_model_output(output, inputs)
    if textmodel:
        check_model_output(f"{output}.txt", inputs)
    if convert:
        _save(load_model(inputs[0], RAW), output, textmodel)
        return

    training, data = _prepare(inputs[0], inputs[1], given)
    began = time.perf_counter()
    result = functools.partial(training.model, prune=False) if given.maxiter else training.untrained_model
    with saving_model(training, output, lambda: _save(result(), output, textmodel), CRFPP):
        if given.maxiter:
            _run_passes(training, data)
    _print(f"\nDone!{time.perf_counter() - began:.2f} s\n")


def _prepare(template_path: str, corpus_path: str, given: Parameters) -> tuple["Training", "Dataset"]:
    """Read the template and the corpus, print the head of CRF++'s log, and return the run and its data."""
    from crftool.corpus.text.decoding import RAW
    from crftool.corpus.whole import read_corpus
    from crftool.features.template_files import load_as_crfpp
    from crftool.learning.data.loading import prepare
    from crftool.learning.run import Training
    from crftool.model.files.crfpp_models import template_obstacle

    settings = Settings(
        min_count=max(given.freq, 1),
        iterations=max(given.maxiter, 1),
        threads=given.thread or usable_cpus(),
        l2=1 / given.cost,
    )
    template = load_as_crfpp(template_path)
    if obstacle := template_obstacle(template):
        raise InputError(f"{obstacle}; use crftool learn", template_path)
    _print(f"crftool {__version__}, in place of CRF++\n\nreading training data: ")
    began = time.perf_counter()
    task = prepare(
        read_corpus([corpus_path], Reading(RAW, LITERAL)), template, replace(settings, scheme="none")
    )
    training = Training(task, _with_algorithm(settings, given, task.data))
    _print(f"Done!{time.perf_counter() - began:.2f} s\n")
    header = {
        "Number of sentences": len(task.data),
        "Number of features": training.sizes["weights"],
        "Number of thread(s)": settings.threads,
        "Freq": given.freq,
        "eta": f"{given.eta:.5f}",
        "C": f"{given.cost:.5f}",
        "shrinking size": given.shrinking_size,
    }
    _print("\n".join(f"{name + ':':<21}{value}" for name, value in header.items()))
    return training, task.data


def _with_algorithm(settings: Settings, given: Parameters, data: "Dataset") -> Settings:
    """Return the settings with the learner, penalty and tolerance that CRF++'s -a and -e stand for."""
    from crftool.learning.learners.convergence import default_tolerance

    if given.algorithm == "MIRA":
        return replace(settings, learner="mira", shrinking=given.shrinking_size)
    settings = replace(settings, lattice="scaled")  # CRF++ prunes nothing, however many the labels.
    if given.algorithm == "CRF-L1":
        settings = replace(settings, l1=1 / given.cost, l2=None)
    scaled = default_tolerance(data, settings) * given.eta / DEFAULT_ETA
    return replace(settings, tolerance=min(scaled, given.eta * TOLERANCE_PER_ETA, 1))


def _print(text: str) -> None:
    with suppress(OSError):  # If nobody reads the log, the work goes on.
        print(text, flush=True)


def _run_passes(training: "Training", data: "Dataset") -> None:
    """Run the training to its end, and print CRF++'s line for each pass."""
    import numpy as np

    from crftool.tagging.decoder import Decoder

    previous = None
    for step in training:
        model = training.model(prune=False)
        wrong = Decoder(model).best_states(data) != data.targets.codes
        wrong_sentences = np.logical_or.reduceat(wrong, data.offsets[:-1])
        errors = f"terr={wrong.mean():.5f} serr={wrong_sentences.mean():.5f}"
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
    with atomic_write(path) as file:
        crfpp.write_binary(contents, file)
    if as_text_too:  # As in CRF++, this is written even if an attribute holds a space.
        with atomic_write(f"{path}.txt", like=path) as file:
            crfpp.write_text(contents, file)


def main() -> NoReturn:
    run_and_exit(command)
