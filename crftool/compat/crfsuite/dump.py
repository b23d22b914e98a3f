"""All that a CRFsuite file holds, as dicts and as the text of `crfsuite dump`."""

from collections.abc import Iterator
from dataclasses import dataclass

from crftool.base.pickles import public
from crftool.model.files import crfsuite
from crftool.model.files.crfsuite import STATE, TRANSITION

Weights = dict[tuple[str, str], float]


@public("crftool.pycrfsuite")
@dataclass(frozen=True)
class ParsedDump:
    """The contents of a CRFsuite file, as dicts.

    python-crfsuite parses them from the text of the dump, so here too numbers are strings, and weights have
    six decimals.
    """

    header: dict[str, str]
    labels: dict[str, str]
    attributes: dict[str, str]
    transitions: Weights
    state_features: Weights

    @classmethod
    def of(cls, file: bytes) -> "ParsedDump":
        contents = crfsuite.read(file)
        fields = crfsuite.header_of(file)._asdict()
        labels, attributes = contents.labels.as_texts(), contents.attributes.as_texts()

        def weights(kind: int, sources: list[str]) -> Weights:
            features = contents.of_kind(kind).tolist()
            return {(sources[source], labels[label]): round(w, 6) for _, source, label, w in features}

        return cls(
            header={name: _header_text(name, value) for name, value in fields.items()},
            labels={name: str(number) for number, name in enumerate(labels)},
            attributes={name: str(number) for number, name in enumerate(attributes)},
            transitions=weights(TRANSITION, labels),
            state_features=weights(STATE, attributes),
        )

    def lines(self) -> Iterator[str]:
        """Yield the text that `crfsuite dump` prints."""
        sections = {
            "FILEHEADER": (f"{name}: {value}" for name, value in self.header.items()),
            "LABELS": (f"{number:>5}: {name}" for name, number in self.labels.items()),
            "ATTRIBUTES": (f"{number:>5}: {name}" for name, number in self.attributes.items()),
            "TRANSITIONS": _weight_lines(TRANSITION, self.transitions),
            "STATE_FEATURES": _weight_lines(STATE, self.state_features),
        }
        for title, entries in sections.items():
            yield f"{title} = {{\n"
            yield from (f"  {entry}\n" for entry in entries)
            yield "}\n\n"


def _header_text(field: str, value: int | bytes) -> str:
    """Return a header's field as the dump shows it, with offsets in hexadecimal."""
    if isinstance(value, bytes):
        return value.decode()
    return f"0x{value:X}" if field.startswith("off_") else str(value)


def _weight_lines(kind: int, weights: Weights) -> Iterator[str]:
    return (f"({kind}) {source} --> {label}: {weight:f}" for (source, label), weight in weights.items())
