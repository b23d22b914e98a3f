"""Data augmentation by mention replacement (Dai and Adel, COLING 2020).

A *mention* is a chunk such as a name. In a copy of a sentence, each mention is replaced by one of its type,
drawn from the whole corpus. A model then sees each name in many contexts, and each context with many names.
"""

from dataclasses import replace

import numpy as np

from crftool.base.arrays import Ids, Offsets, offsets_of, ranges
from crftool.base.errors import OptionError
from crftool.base.settings import Settings
from crftool.corpus.labels.chunks import Chunking
from crftool.corpus.notes import Note
from crftool.corpus.places import Places
from crftool.corpus.sentences import Sentences
from crftool.learning.data.task import Task

MOST_COPIES = 3  # by default; more gained little on held-out Spanish entities
# By default, there are only as many copies as keep the corpus within this many tokens.
TOKENS_WITH_ENCODER, TOKENS_OF_STUDENT = 20_000, 1_500_000


def augmented(task: Task, corpus: Sentences, settings: Settings, most_tokens: int) -> Task:
    """Return the task of this corpus with copies of its sentences, if --augment or the default wants any.

    The copies add no attributes, so the model is no larger for them.
    """
    if settings.augment is None and most_tokens < 2 * corpus.tokens:
        return task
    data, chunking = task.data, task.labels.chunking
    # Only sentences whose every label is known take part.
    whole = np.flatnonzero(np.logical_and.reduceat(data.targets.is_single, data.offsets[:-1]))
    lengths = np.diff(data.offsets)[whole]
    tokens, offsets = ranges(data.offsets[whole], lengths), offsets_of(lengths)
    states = data.targets.codes[tokens]
    inside = chunking.inside[states]
    has_mentions = inside.any() and not inside.all() and not corpus.attributes
    if settings.augment and not has_mentions:
        raise OptionError("--augment needs fully labelled sentences of words, with chunks and words outside")

    count = settings.augment
    if count is None:
        # Chunks that cover most tokens are phrases or fields, which do not fit in each other's places.
        are_names = has_mentions and inside.mean() < 0.5
        count = min(most_tokens // corpus.tokens - 1, MOST_COPIES) if are_names else 0
    if not count:
        return task

    random = np.random.default_rng(settings.seed)
    copies = [with_mentions_replaced(chunking, states, offsets, random) for _ in range(count)]
    tokens = tokens[np.concatenate([picked for picked, _ in copies])]
    sentences = replace(
        corpus,
        columns=tuple(column.take(tokens) for column in corpus.columns),
        offsets=offsets_of(np.concatenate([lengths for _, lengths in copies])),
        places=Places.in_program(len(tokens)),
    )
    note = Note(f"Adding {len(sentences):,} copies of sentences, with their names swapped (see --augment).")
    encoded = replace(task.features.encode(sentences), targets=data.targets.take(tokens))
    return replace(task, copies=encoded, notes=(*task.notes, note))


def with_mentions_replaced(
    chunking: Chunking, states: Ids, offsets: Offsets, random: np.random.Generator
) -> tuple[Offsets, Offsets]:
    """Copy each sentence that has a mention. Return the numbers of the copies' tokens, and their lengths."""
    opens, closes = chunking.boundaries(states, offsets)
    # The corpus is cut into segments, each of which is a mention or a token outside the mentions.
    firsts = np.flatnonzero(opens | ~chunking.inside[states])
    lengths = np.diff(firsts, append=len(states))
    mentions = np.flatnonzero(opens[firsts])

    # Under IOB1 and IOE1, only a mention that touches another has its end marked, so it needs one like it.
    first_states, last_states = states[opens], states[closes]
    ends_marked = 2 * chunking.has_role("BS")[first_states] + chunking.has_role("ES")[last_states]
    kinds = 4 * chunking.type_numbers[first_states] + ends_marked
    chosen = np.arange(len(firsts))
    for kind in np.unique(kinds):
        alike = mentions[kinds == kind]
        chosen[alike] = random.permutation(alike)

    sentence_of = np.searchsorted(offsets, firsts, side="right") - 1
    is_copied = np.isin(sentence_of, sentence_of[mentions])
    chosen, sentence_of = chosen[is_copied], sentence_of[is_copied]
    copy_lengths = np.bincount(sentence_of, lengths[chosen]).astype(np.int64)
    return ranges(firsts[chosen], lengths[chosen]), copy_lengths[copy_lengths > 0]
