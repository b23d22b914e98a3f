"""The JSON header of our own model file. See docs/model-format.md."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from crftool.base import limits
from crftool.base.errors import ModelError
from crftool.base.settings import CONLLU, TOKENISERS
from crftool.corpus.labels.joining import first_misfit
from crftool.corpus.labels.label_set import LabelSet
from crftool.corpus.labels.schemes import SCHEMES
from crftool.corpus.shape import RowShape
from crftool.corpus.text.normalisation import NFC, NFD
from crftool.model.files import typed_json
from crftool.model.files.archive import Archive
from crftool.model.files.checks import damage_if, require
from crftool.model.model import Model
from crftool.model.types.catalogue import TYPES

VERSION = 3
HEADER = "crftool.json"


@dataclass(frozen=True)
class TemplateText:
    """A template, as the header stores it."""

    lines: tuple[str, ...]
    dialect: str
    normalises: bool = False
    spellings: tuple[str, ...] = ()
    tables: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # filled only before version 3


@dataclass(frozen=True)
class Header:
    """Everything in a model file but its arrays."""

    version: int
    type: str
    labels: LabelSet
    template: TemplateText
    encoding: str
    node_width: int
    rows: RowShape
    training: Mapping[str, Any]
    candidates: int = 0
    is_nested: bool = False  # The file also holds an inner model.


def header_text(model: Model) -> str:
    """Return a model's header as JSON."""
    template = model.features.template
    header = Header(
        version=VERSION,
        type=model.type,
        labels=model.labels,
        template=TemplateText(
            tuple(template.texts), template.dialect, template.normalises, template.spellings
        ),
        encoding=model.features.encoding,
        node_width=model.nodes.placement.width,
        rows=model.shape,
        training=model.training,
        candidates=model.candidates,
        is_nested=model.inner is not None,
    )
    return json.dumps(header, allow_nan=False, default=asdict)


def read_header(archive: Archive) -> Header:
    """Return a model file's header, once its values are known to be safe to use."""
    given = typed_json.parse(archive.array(HEADER, "u1").tobytes())
    version = given.get("version") if isinstance(given, dict) else None
    if isinstance(version, int) and version > VERSION:
        raise ModelError(f"has format version {version}, from a newer crftool; upgrade to read it")
    # Version 1 has a flag for CoNLL-U in place of a format.
    if version == 1 and isinstance(rows := given.get("rows"), dict) and rows.pop("is_conllu", False):
        rows["format"] = CONLLU
    header = typed_json.convert(given, Header)
    require(header.version > 0, "its version is unknown")
    require(header.type in TYPES, "its type is unknown")
    cells, width = header.labels.cell_count, header.node_width
    is_linear = TYPES[header.type].is_linear
    require(0 < width <= max(limits.UNITS, cells), "its rows have no width")
    require(width == cells or not (is_linear or header.labels.parts), "its rows do not fit its labels")
    most_candidates = min(len(header.labels), limits.MOST_CANDIDATES)
    require(0 <= header.candidates <= most_candidates, "its number of candidates is out of range")
    with damage_if(LookupError, ValueError):
        "".encode(header.encoding)
    _check_labels(header.labels)
    _check_shape(header.rows)
    if count := len(header.rows.joined):
        fits = len(header.rows.joined_names) == count and first_misfit(header.labels.outputs, count) is None
        require(fits, "its labels do not fit its joined columns")
    return header


def _check_labels(labels: LabelSet) -> None:
    named = {labels.outside, *(label for pair in labels.allowed for label in pair)} - {None}
    agree = len(labels.states) == len(labels.outputs) and named <= set(labels.outputs)
    agree &= len(labels.parts) in (0, len(labels.states))
    require(agree and labels.scheme in (None, *SCHEMES), "its labels disagree")


def _check_shape(shape: RowShape) -> None:
    for number in (shape.columns, shape.label_column, *(shape.inputs or ()), *shape.numbering, *shape.joined):
        require(number is None or 0 <= number <= limits.COLUMNS, "a column's number is not one")
    require(
        shape.label is None or shape.label < (shape.columns or limits.COLUMNS), "its label is in no column"
    )
    if tokeniser := shape.tokeniser:
        is_known = tokeniser.unit in TOKENISERS and tokeniser.normal_form in (None, NFC, NFD)
        require(is_known and all(tokeniser.kept), "its tokeniser is unknown")
