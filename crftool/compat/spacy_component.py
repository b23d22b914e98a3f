"""A spaCy component: nlp.add_pipe("crftool", config={"model": PATH}).

spaCy imports this for every pipeline, through an entry point, so most of crftool is imported on first use.
"""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spacy.language import Language
from spacy.parts_of_speech import IDS as UNIVERSAL_TAGS
from spacy.scorer import Scorer, get_ner_prf
from spacy.tokens import Doc, Token
from spacy.util import minibatch

from crftool.base.errors import CrftoolError, OptionError
from crftool.base.lazy import cached_property
from crftool.corpus.spans.spacy_docs import SPANS_KEY, add_entities, set_group

if TYPE_CHECKING:
    from crftool.api.tagger import Tagger
    from crftool.corpus.spans.document import Span
    from crftool.model.model import Model

MODEL_FILE = "model.crf"


@Language.factory(
    "crftool",
    default_config={"model": None, "spans_key": SPANS_KEY, "threshold": None},
    assigns=["doc.ents", "doc.spans", "token.tag"],
)
def make(nlp: Language, name: str, model: str | None, spans_key: str, threshold: float | None) -> "Component":
    return Component(model, spans_key, threshold)


class Component:
    """A model in a pipeline. One of spans sets the entities and a group of spans, and any other the tags."""

    def __init__(self, model: str | None, spans_key: str, threshold: float | None) -> None:
        self._path, self._spans_key, self._threshold = model, spans_key, threshold

    @cached_property
    def tagger(self) -> "Tagger":
        """The model. It is opened late, since a saved pipeline brings its own and the path may be gone."""
        from crftool.api.tagger import load

        if self._path is None:
            raise OptionError('the component needs a model; add it with config={"model": PATH}')
        return load(self._path)

    @property
    def labels(self) -> tuple[str, ...]:
        """The types of span, or the tags. spaCy also asks while it is restoring the model."""
        try:
            model = self._model
        except (OSError, CrftoolError):
            return ()  # The first use raises the error again, if the model is still missing.
        if not self._finds_spans:
            return tuple(self.tagger.labels)
        return tuple(name for name in model.chunk_types if name not in ("", model.labels.chunking.outside))

    def __call__(self, doc: Doc) -> Doc:
        if self._finds_spans:
            self._set_spans(doc, self.tagger.spans(doc.text, threshold=self._threshold))
        else:
            self._set_tags([doc])
        return doc

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 256) -> Iterator[Doc]:
        for docs in minibatch(stream, batch_size):
            if self._finds_spans:
                found = self.tagger.spans_batch([doc.text for doc in docs], threshold=self._threshold)
                for doc, spans in zip(docs, found, strict=True):
                    self._set_spans(doc, spans)
            else:
                self._set_tags(docs)
            yield from docs

    def score(self, examples: Iterable[Any], **_: Any) -> dict[str, Any]:
        """Return the scores that `nlp.evaluate` reports."""
        scores = get_ner_prf(examples) if self._finds_spans else Scorer.score_token_attr(examples, "tag")
        return dict(scores)

    def to_bytes(self, **_: Any) -> bytes:
        from crftool.model.files.catalogue import model_bytes

        return model_bytes(self._model)

    def from_bytes(self, content: bytes, **_: Any) -> "Component":
        from crftool.api.tagger import Tagger

        vars(self)["tagger"] = Tagger(content)
        return self

    def to_disk(self, path: str | Path, **_: Any) -> None:
        Path(path).mkdir(exist_ok=True)
        self.tagger.save(Path(path, MODEL_FILE))

    def from_disk(self, path: str | Path, **_: Any) -> "Component":
        from crftool.api.tagger import load

        vars(self)["tagger"] = load(Path(path, MODEL_FILE))
        return self

    @property
    def _model(self) -> "Model":
        return self.tagger._model

    @property
    def _finds_spans(self) -> bool:
        return self._model.labels.chunking.has_spans and not self._model.shape.joined

    def _set_spans(self, doc: Doc, spans: Sequence["Span"]) -> None:
        set_group(doc, spans, self._spans_key)
        add_entities(doc, self._spans_key)

    def _set_tags(self, docs: Sequence[Doc]) -> None:
        """Tag spaCy's own tokens, in its sentences if an earlier component has found those."""
        from crftool.corpus.labels.joining import split_label

        parts = (part for doc in docs for part in (doc.sents if doc.has_annotation("SENT_START") else [doc]))
        sentences = [[token for token in part if not token.is_space] for part in parts]
        tagged = self.tagger.tag_batch([[token.text for token in tokens] for tokens in sentences])
        shape = self._model.shape
        columns = [name.lower() for name in shape.joined_names or [shape.label_name or ""]]
        for tokens, labels in zip(sentences, tagged, strict=True):
            for token, label in zip(tokens, labels, strict=True):
                token.tag_ = label
                for column, cell in zip(
                    columns, split_label(label) if shape.joined else [label], strict=True
                ):
                    _set_attribute(token, column, cell)


def _set_attribute(token: Token, column: str, cell: str) -> None:
    """Give a token the attribute that a column of a treebank stands for."""
    if column in ("upos", "pos") and cell in UNIVERSAL_TAGS:
        token.pos_ = cell
    elif column == "xpos":
        token.tag_ = cell
    elif column == "feats":
        token.set_morph(cell)
