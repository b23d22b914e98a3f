"""A sentence's attributes, made ready once for any number of uses."""

from collections.abc import Iterable, Iterator

from crftool.corpus.dicts import Token, flat
from crftool.tagging.shapes import sentence_of
from crftool.text.strings import to_text


class ItemSequence:
    """Each item is a token as corpus/dicts.py describes it."""

    def __init__(self, pyseq: Iterable[Token]) -> None:
        self._tokens = [flat(token) for token in sentence_of(pyseq)]

    def items(self) -> list[dict[str, float]]:
        return [{to_text(name): value for name, value in token.items()} for token in self._tokens]

    def __iter__(self) -> Iterator[Token]:
        return iter(self._tokens)

    def __len__(self) -> int:
        return len(self._tokens)

    def __repr__(self) -> str:
        return f"<ItemSequence of size {len(self)}>"
