"""Keeping the user's labels and a teacher's in agreement, since a student learns both as one corpus."""

import logging
from collections.abc import Collection

from crftool.base.errors import OptionError
from crftool.base.safe_text import quoted
from crftool.base.settings import Settings
from crftool.corpus.labels.chunks import ROLES, Chunking
from crftool.corpus.labels.label_set import LabelSet, labels_of_chunks
from crftool.corpus.labels.schemes import detect_scheme, may_have_one
from crftool.corpus.reading import RARE_BLANK
from crftool.corpus.sentences import Sentences
from crftool.model.model import Model

log = logging.getLogger(__name__)


def check_options(teacher: LabelSet, settings: Settings, outside: str | None) -> None:
    """Refuse the options that training would refuse for these labels, but only after the teacher's work."""
    if outside is not None and outside not in teacher.names:
        raise OptionError(f"--outside names {quoted(outside)}, which is not a label of the teacher")
    if settings.scheme == "iobes" and not may_have_one(teacher.names, outside or teacher.outside):
        raise OptionError("--scheme needs chunk labels, such as B-NP and I-NP, and the teacher has none")


def check_types(teacher: Model, labelled: Sentences) -> None:
    """Refuse a type that the teacher lacks, since the pool would teach the student never to give it."""
    known = set()
    for head in teacher.heads:
        chunking = head.labels.chunking
        known |= {chunking.spelling.join(x, parts.type) for x in ROLES for parts in chunking.parts.values()}
        known |= {*head.labels.names}
    for layer in (labelled, labelled.innermost()):
        _check_known(known, layer)


def _check_known(known: Collection[str], labelled: Sentences) -> None:
    is_foreign = labelled.labels.where(lambda label: label != RARE_BLANK and label not in known)
    if is_foreign.any():
        token = int(is_foreign.argmax())
        cause = f"the teacher has no label {quoted(labelled.labels[token])}"
        raise labelled.error(f"{cause}; use the teacher's labels, or train a teacher on this file too", token)


def in_scheme_of(pool: Sentences, labelled: list[Sentences], teacher: LabelSet) -> list[Sentences]:
    """Return the labelled sentences, with their chunks rewritten if the teacher's follow another scheme."""
    names, outside = teacher.names, teacher.outside
    scheme = (
        teacher.scheme
        or detect_scheme(names, pool.labels.numbered(teacher.numbers), pool.offsets, outside)[0]
    )
    if scheme is None:
        for part in labelled:
            _check_known(teacher.numbers, part)
        return labelled
    like = LabelSet(tuple(names), tuple(names), scheme, outside=outside)
    return [_rewritten(part, like, scheme) for part in labelled]


def _rewritten(part: Sentences, teacher: LabelSet, scheme: str) -> Sentences:
    """Return the sentences with their chunks in the teacher's scheme and letters."""
    added = sorted({*part.labels.values.as_texts()} - {*teacher.names, RARE_BLANK})
    both = LabelSet.plain([*teacher.names, *added])
    gold = part.labels.numbered(both.numbers)
    if not added and detect_scheme(both.names, gold, part.offsets, teacher.outside, among=[scheme])[0]:
        return part
    log.info("%s: its chunks are read as %s, which the teacher follows.", part.places[0].file, scheme.upper())
    chunks = Chunking(both.names, teacher.outside).chunks(gold, part.offsets)
    return part.with_labels(labels_of_chunks(chunks, part.labels.texts(), teacher))
