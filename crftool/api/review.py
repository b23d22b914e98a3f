"""Finding labels that are probably wrong, by models that never saw their sentences."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from crftool.base.arrays import Doubles, Flags, Ids, Offsets, ranges
from crftool.base.errors import OptionError
from crftool.base.pickles import public
from crftool.base.settings import Settings
from crftool.corpus.excerpts import in_context, words_of
from crftool.corpus.guesses.unknown import known_labels
from crftool.corpus.labels.chunks import Chunking
from crftool.corpus.notes import announce
from crftool.corpus.places import Place
from crftool.corpus.sentences import Sentences
from crftool.corpus.spans.document import Span
from crftool.corpus.spelling import as_in_file
from crftool.kernels.lattices.gold import UNKNOWN
from crftool.kernels.runtime.jit import link_eagerly
from crftool.learning.data.loading import Inputs, load_corpus, prepare
from crftool.learning.data.task import Task, split_by_fold
from crftool.learning.many_labels import with_lattice_chosen
from crftool.learning.pairing import check_request
from crftool.learning.run import Training
from crftool.model.types.catalogue import TYPES
from crftool.tagging.chunks import joiner_of
from crftool.tagging.decoder import Decoder
from crftool.tagging.output import page
from crftool.tagging.scored import ScoredSentences

CONTEXT = 6  # the tokens that are shown on either side of a dispute


@public("crftool")
class Dispute(NamedTuple):
    """A span of tokens whose labels a model disputes. It splits no chunk, whether given or proposed."""

    file: str
    line: int  # the line of its first token
    record: int | None  # the number of its record, if the file is a JSON array
    text: str
    context: str
    given: list[str]
    proposed: list[str]
    probability: float  # the models' probability that the given labels are wrong


def load_review(inputs: Inputs, settings: Settings, folds: int) -> "Review":
    """Read the corpus, and return a review of it that has not yet trained any model."""
    check_request(settings)
    if not TYPES[settings.type].has_probabilities:
        raise OptionError(f"a {settings.type} model has no probabilities, which review needs; use --type crf")
    if settings.augment:
        raise OptionError("copies would show each fold the others' names, so leave out --augment")
    link_eagerly()
    corpus = load_corpus(inputs, settings)
    task = prepare(corpus, inputs.template, settings, vectors=inputs.read_vectors(), encoder=inputs.encoder)
    review = Review(corpus, task, settings, folds)
    announce(with_lattice_chosen(task, settings, None)[0].notes)
    return review


class Review:
    """A search for wrong labels by cross-validation.

    Iterate over it to train the models, and then ask for the disputes. The task must have been made from the
    corpus.
    """

    def __init__(self, corpus: Sentences, task: Task, settings: Settings, folds: int) -> None:
        if len(task.data) < 2:
            raise corpus.error("review needs two sentences or more; add blank lines, or use --classify")
        self._corpus = corpus
        self.task = task
        self._settings = settings
        self._folds = min(folds, len(task.data))
        labels = task.labels
        given = known_labels(corpus, task.labels.names)
        numbers = np.array([labels.numbers[name] for name in given.values.as_texts()], np.int32)
        self._given: Ids = np.where(given.codes == UNKNOWN, UNKNOWN, numbers[given.codes])
        self._proposed = np.zeros(corpus.tokens, np.int32)
        self._given_probability = np.zeros(corpus.tokens)
        self._chunking = Chunking(labels.names, labels.outside)

    @property
    def model_count(self) -> int:
        return self._folds + 1

    def __iter__(self) -> Iterator[int]:
        """Train a model for each fold and then one on everything, yielding the sentences judged so far.

        Sentences go to the folds in turn, so that each is judged by a model that saw most of its document.
        The last model learns a label that is merely rare, but not one that other sentences contradict, so it
        tells the two apart.
        """
        everything = np.arange(len(self.task.data))
        judged = 0
        for rest, sentences in split_by_fold(self.task, everything % self._folds):
            for tokens, batch in self._tagged(rest, sentences):
                self._proposed[tokens] = self.task.labels.name_of_state[batch.best_path]
                self._given_probability[tokens] = self._probability_of_given(tokens, batch.marginals)
            del rest  # It is freed before the next fold's copy is made.
            judged += len(sentences)
            yield judged

        for tokens, batch in self._tagged(self.task, everything):
            product = self._given_probability[tokens] * self._probability_of_given(tokens, batch.marginals)
            self._given_probability[tokens] = np.sqrt(product)  # the geometric mean of the two models
        yield judged

    def _tagged(self, training: Task, sentences: Offsets) -> Iterator[tuple[Offsets, ScoredSentences]]:
        """Train a model and tag those sentences. Yield each batch with its tokens' places in the corpus."""
        data = self.task.data
        model = Training(training, self._settings).finish(prune=False)
        tokens = ranges(data.offsets[sentences], np.diff(data.offsets)[sentences])
        model = replace(model, candidates=0)  # Pruning would give many a given label no probability.
        for start, batch in Decoder(model).batches(data.subset(sentences)):
            yield tokens[start : start + batch.tokens], batch

    def _probability_of_given(self, tokens: Offsets, marginals: Doubles) -> Doubles:
        """Return the probability of each token's given label.

        Where the type of chunk is in dispute, every label of the given type counts towards it.
        """
        given, proposed = self._given[tokens], self._proposed[tokens]
        types = np.where(self._chunking.inside, self._chunking.type_numbers, -1)[:-1]
        is_of_type = types[given][:, None] == types
        is_given = given[:, None] == np.arange(len(types))
        counted = np.where((types[given] == types[proposed])[:, None], is_given, is_of_type)
        given_probability: Doubles = (marginals * counted).sum(axis=1)
        return given_probability

    def disputes(self, count: int) -> list[Dispute]:
        """Return up to `count` disputes, the likeliest errors first.

        A span is judged by the most probable of its disputed labels. If it were judged by the least, long
        names whose ends are a matter of taste would come first.
        """
        is_disputed = (self._given != self._proposed) & (self._given != UNKNOWN)
        bounds = self._span_bounds(is_disputed)
        probabilities = np.maximum.reduceat(
            np.where(is_disputed, self._given_probability, -np.inf), bounds[:-1]
        )
        found = np.flatnonzero(probabilities >= 0)
        likeliest = found[np.argsort(probabilities[found], kind="stable")[:count]]
        return [self._dispute(int(bounds[k]), int(bounds[k + 1]), float(probabilities[k])) for k in likeliest]

    def _span_bounds(self, is_disputed: Flags) -> Offsets:
        """Return the spans' offsets. There is a bound between any two tokens that no chunk joins."""
        offsets = self.task.data.offsets
        may_start = np.ones(len(is_disputed) + 1, bool)
        for path in (np.where(is_disputed, self._given, self._proposed), self._proposed):
            opens, _ = self._chunking.boundaries(path, offsets)
            may_start[:-1] &= opens | ~self._chunking.inside[path]
        return np.flatnonzero(may_start)

    def _dispute(self, start: int, end: int, given_probability: float) -> Dispute:
        corpus = self._corpus
        joiner = joiner_of(self.task.shape, self._corpus.words)
        names = as_in_file(self.task.labels.names, replace(corpus.layout, label_names=()))
        return Dispute(
            *corpus.places[start],
            text=joiner.join(words_of(corpus, start, end)),
            context=in_context(corpus, start, end, CONTEXT, joiner),
            given=[corpus.labels[token] for token in range(start, end)],
            proposed=[names[label] for label in self._proposed[start:end].tolist()],
            probability=max(1 - given_probability, 0.0),
        )


def draw_disputes(disputes: Iterable[Dispute], source: None = None) -> str:
    """Return HTML with each dispute's given and proposed labels. The arguments are as for `Shown.draw`."""
    sections = []
    for file, line, record, text, context, given, proposed, probability in disputes:
        before, _, after = context.partition(f"[{text}]")
        extent = len(before), len(before) + len(text)
        sides = {"given": Span(*extent, " ".join(given)), "proposed": Span(*extent, " ".join(proposed))}
        paragraphs = {name: page.marked(before + text + after, [span]) for name, span in sides.items()}
        heading = f"{Place(file, line, record)}: wrong with probability {probability:.3f}"
        sections.append(page.section(page.versions(paragraphs), heading))
    return "".join(sections)
