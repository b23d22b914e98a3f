"""Keeping the user's labels and a teacher's in agreement, since a student learns both as one corpus."""

import logging

from crftool.base.errors import OptionError
from crftool.base.safe_text import quoted
from crftool.base.settings import Settings
from crftool.corpus.labels.label_set import LabelSet, labels_of_chunks
from crftool.corpus.labels.schemes import detect_scheme, may_have_one
from crftool.corpus.reading import RARE_BLANK
from crftool.corpus.sentences import Sentences

log = logging.getLogger(__name__)


def check_options(teacher: LabelSet, settings: Settings, outside: str | None) -> None:
    """Refuse the options that training would refuse for these labels, but only after the teacher's work."""
    if outside is not None and outside not in teacher.names:
        raise OptionError(f"--outside names {quoted(outside)}, which is not a label of the teacher")
    if settings.scheme == "iobes" and not may_have_one(teacher.names, outside or teacher.outside):
        raise OptionError("--scheme needs chunk labels, such as B-NP and I-NP, and the teacher has none")


def check_known(teacher: LabelSet, labelled: Sentences) -> None:
    """Refuse a label that the teacher lacks, since the pool would teach the student never to give it."""
    is_foreign = labelled.labels.where(lambda label: label != RARE_BLANK and label not in teacher.numbers)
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
        return labelled
    like = LabelSet(tuple(names), tuple(names), scheme, outside=outside)
    parts = []
    for part in labelled:
        gold = part.labels.numbered(like.numbers)
        if detect_scheme(names, gold, part.offsets, outside, among=[scheme])[0] is None:
            log.info(
                "%s: its chunks are read as %s, which the teacher follows.",
                part.places[0].file,
                scheme.upper(),
            )
            chunks = like.chunking.chunks(gold, part.offsets)
            part = part.with_labels(labels_of_chunks(chunks, part.labels.texts(), like))
        parts.append(part)
    return parts
