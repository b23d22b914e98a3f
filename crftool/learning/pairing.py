"""Checking which learners and options go with which type of model, and with which labels."""

from collections.abc import Iterable
from dataclasses import replace

from crftool.base.errors import InputError, OptionError
from crftool.base.settings import PRUNED, Settings, option_name
from crftool.features.dataset import Sizes
from crftool.learning.learners.catalogue import LEARNERS
from crftool.model.model import Model
from crftool.model.types.catalogue import TYPES

# `auto` chooses among the learners that reach an optimum, where a type has one.
AUTOMATIC = ("dual", "lbfgs", "warp")
NEGLIGIBLE_PENALTY = 1e-9


def candidate_learners(settings: Settings) -> list[str]:
    """Return the learners that may serve the settings, the fastest first. Raise an error if none can."""
    model_type = TYPES[settings.type]
    given = settings.given()
    if given.get("l1") == 0:
        del given["l1"]
    for option in given:
        takers = [name for name, each in TYPES.items() if option in each.options]
        if takers and settings.type not in takers:
            raise OptionError(
                f"{option_name(option)} does not suit --type {settings.type}; it suits {_either(takers)}"
            )
    if settings.learner not in ("auto", *model_type.learners):
        choices = _either(model_type.learners)
        raise OptionError(f"--learner {settings.learner} does not suit --type {settings.type}; use {choices}")
    if settings.scheme and (settings.classify or not model_type.has_transitions):
        raise OptionError("--scheme needs a chain of labels, which --classify and --type wsabie do not have")

    return _learners_taking(settings, given)


def _learners_taking(settings: Settings, given: Iterable[str]) -> list[str]:
    """Return the learners that --learner allows and that take all the given options."""
    model_type = TYPES[settings.type]
    names = [
        name
        for name in model_type.learners
        if name == settings.learner or (settings.learner == "auto" and name in AUTOMATIC)
    ]
    for option in given:
        takers = [name for name, each in LEARNERS.items() if option in each.options]
        if takers and not set(takers) & set(names):
            suitable = [name for name in takers if name in model_type.learners]
            advice = (
                f"use --learner {_either(suitable)}"
                if suitable
                else f"no learner of --type {settings.type} takes it"
            )
            raise OptionError(f"{option_name(option)} does not suit --learner {names[0]}; {advice}")
        names = [name for name in names if name in takers or not takers]
    if settings.lattice == PRUNED:
        if obstacle := option_against_pruning(settings):
            raise OptionError(f"--lattice pruned does not suit {obstacle}; leave out one of them")
        return ["pruned dual"]
    if max(settings.penalties) < NEGLIGIBLE_PENALTY:
        names = [name for name in names if name != "dual"]
        if not names:
            raise OptionError("--learner dual needs --l1 or --l2 above 0; use --learner lbfgs")
    return names


def option_against_pruning(settings: Settings) -> str | None:
    """Return an option that rules out the pruned lattice, if one is given."""
    l1, l2 = settings.penalties
    # Under L1 most weights are zero, so most labels tie, and the candidates say nothing about the rest.
    options = {
        f"--type {settings.type}": settings.type != "crf",
        f"--learner {settings.learner}": settings.learner not in ("auto", "dual"),
        "--l1": l1 > 0,
        f"--l2 {l2:g}": l2 < NEGLIGIBLE_PENALTY,
    }
    return next((option for option, is_given in options.items() if is_given), None)


def check_request(
    settings: Settings, has_initial: bool = False, has_held_out: bool = False, checks_gradient: bool = False
) -> None:
    """Refuse all that can be refused before any file is read."""
    candidate_learners(settings)
    if settings.patience and not has_held_out:
        raise OptionError("--patience counts passes without a better score on --dev; give one")
    if settings.anchor is not None and not has_initial:
        raise OptionError("--anchor and --no-anchor say how to use the model of --init; give one")
    if checks_gradient and not TYPES[settings.type].has_probabilities:
        raise OptionError(f"--type {settings.type} samples its loss, so it has no gradient to check")


def check_initial(initial: Model, settings: Settings) -> None:
    """Refuse a model that --init cannot continue under these settings."""
    if settings.type != "crf" or not TYPES[initial.type].is_linear:
        raise OptionError(
            "--init continues a crf or cnf model as a crf; train the other types from the start"
        )
    if len(set(initial.labels.pairs)) < len(initial.labels):
        raise OptionError("--init cannot continue an exported model that repeats labels; use the native one")
    if settings.scheme and not initial.labels.is_enriched:
        raise OptionError("--scheme cannot change the labels of the --init model; leave it out")


def for_cluster(settings: Settings) -> Settings:
    """Return the settings with L-BFGS as their learner, or refuse them if it does not suit.

    The other learners step on one sentence after another, so they cannot share out their work.
    """
    if "lbfgs" not in candidate_learners(settings):
        given = f"--type {settings.type}" if settings.learner == "auto" else f"--learner {settings.learner}"
        given = "--lattice pruned" if settings.lattice == PRUNED else given
        raise OptionError(f"--cluster trains by L-BFGS, so it does not suit {given}")
    return replace(settings, learner="lbfgs")


def check_labels(settings: Settings, sizes: Sizes) -> None:
    """Refuse unknown labels, if the learner cannot learn from them."""
    if sizes.unknown == sizes.tokens:
        raise InputError("no token has a known label, so there is nothing to learn from")
    learner = candidate_learners(settings)[0]
    if sizes.uncertain and LEARNERS[learner].needs_whole_labels:
        suitable = [name for name in TYPES[settings.type].learners if not LEARNERS[name].needs_whole_labels]
        raise OptionError(
            f"--learner {learner} needs every token's label, and some are unknown; use {_either(suitable)}"
        )


def _either(names: list[str] | tuple[str, ...]) -> str:
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} or {names[-1]}"
