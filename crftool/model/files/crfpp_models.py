"""Conversion between our models and the contents of CRF++'s files."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import BinaryIO

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from crftool.base.arrays import Flags, Floats, Offsets, offsets_of, ranges
from crftool.base.errors import ModelError, OptionError
from crftool.base.machine import format_bytes, free_memory
from crftool.base.safe_text import quoted
from crftool.corpus.labels.label_set import LabelSet
from crftool.corpus.text.decoding import RAW
from crftool.corpus.text.spellings import Respeller
from crftool.corpus.text.strings import Strings, StringSet, to_bytes, to_text
from crftool.corpus.text.twins import every_form, twins_of
from crftool.features.feature_map import FeatureMap
from crftool.features.template import EDGE, NODE, OWN, Line, Template
from crftool.model.files import checks, crfpp
from crftool.model.files.crfpp import Contents
from crftool.model.files.trie_set import Trie, TrieSet
from crftool.model.model import Model
from crftool.model.table import WeightTable, dense_placement
from crftool.model.types.catalogue import TYPES

COPY_FLOATS = 1 << 16  # This many are copied at a time, so that the intermediate copy stays in cache.
REACH = 8  # rows that CRF++'s macros can look away
BAN = -1e4  # a weight that no other can make up for


def read_binary(file: BinaryIO, encoding: str) -> Model:
    return to_model(crfpp.read_binary(file), encoding)


def read_text(file: BinaryIO, encoding: str) -> Model:
    return to_model(crfpp.read_text(file), encoding)


def write_binary(model: Model, file: BinaryIO, encoding: str | None) -> None:
    crfpp.write_binary(to_contents(model, encoding), file)


def write_text(model: Model, file: BinaryIO, encoding: str | None) -> None:
    contents = to_contents(model, encoding)
    if np.isin(contents.keys.content, list(b" \t")).any():
        raise ModelError(
            "CRF++ cuts the attributes of a text model at a space, and some hold one; use --to crfpp"
        )
    crfpp.write_text(contents, file)


def to_model(contents: Contents, encoding: str) -> Model:
    labels = len(contents.labels)
    offsets = contents.offsets
    texts = [checks.foreign_text(text, encoding) for text in contents.templates]
    template = Template.of(list(enumerate(texts, 1)), "the model's template")
    checks.require(not template_obstacle(template), "its template is not one that CRF++ accepts")
    is_edge, nodes, edges = _attributes_in_place(contents, encoding) or _attributes(contents, encoding)
    checks.check_label_count(labels, bool(is_edge.any()))
    checks.check_weights(contents.weights)

    sizes = np.where(is_edge, labels * labels, labels)
    stored = len(contents.weights)
    fits = sizes.sum() <= stored and ((offsets >= 0) & (offsets <= stored - sizes)).all()
    checks.require(fits, "its attributes have more weights than the file")
    return Model(
        "crf",
        FeatureMap(template, nodes, edges, checks.attribute_encoding(encoding)),
        LabelSet.plain([checks.foreign_text(label, encoding) for label in contents.labels]),
        _rows_at(contents.weights, offsets[~is_edge], labels),
        _rows_at(contents.weights, offsets[is_edge], labels * labels),
        training={"imported from": "CRF++"},
    )


def _attributes(contents: Contents, encoding: str) -> tuple[Flags, StringSet, StringSet]:
    """Return which keys are edge attributes, the set of node attributes, and the set of edge attributes."""
    keys = contents.keys
    checks.require(keys.lengths.all(), "an attribute is empty")
    initials = keys.data[keys.bounds[:-1]]
    is_edge = initials == ord(EDGE)
    checks.require((is_edge | (initials == ord(NODE))).all(), "an attribute is neither U nor B")
    checks.foreign_text(keys.content.tobytes(), encoding)
    keys = checks.usual_forms(keys, encoding)
    nodes, edges = (checks.attribute_set(keys.take(np.flatnonzero(kind))) for kind in (~is_edge, is_edge))
    return is_edge, nodes, edges


def _attributes_in_place(contents: Contents, encoding: str) -> tuple[Flags, StringSet, StringSet] | None:
    """Sort the keys into nodes and edges while they stay in their trie, or return None if that cannot be.

    It can if no key needs decoding, and the number of each key's weights tells whether it is a node or an
    edge.
    """
    trie = contents.stored_keys
    labels = len(contents.labels)
    if not isinstance(trie, Trie) or not (trie.is_ascii or encoding == RAW):
        return None
    sizes = np.diff(contents.offsets, append=len(contents.weights))
    is_edge = sizes == labels * labels
    if not (is_edge ^ (sizes == labels)).all():
        return None
    return is_edge, TrieSet(trie, np.flatnonzero(~is_edge)), TrieSet(trie, np.flatnonzero(is_edge))


def _rows_at(weights: Floats, offsets: Offsets, width: int) -> WeightTable:
    """Return a dense table of the rows of `width` weights that start at these offsets."""
    table = WeightTable.blank(len(offsets), dense_placement(width))
    rows = table.weights.reshape(len(offsets), width)
    step = max(COPY_FLOATS // width, 1)
    for start in range(0, len(offsets), step):
        rows[start : start + step] = sliding_window_view(weights, width)[offsets[start : start + step]]
    return table


def template_obstacle(template: Template) -> str | None:
    """Return why CRF++ would not expand the template as we do, or None if it would."""
    if template.takes_attributes:
        return "CRF++ needs a template, and this model is given its attributes; use --to crfsuite"
    if template.dialect != OWN:
        return "CRF++ pads sentences and reads patterns differently from Wapiti"
    for line in template.lines:
        for macro in line.macros:
            if not macro.view.is_plain or macro.absolute:
                return f"CRF++ has only plain %x macros, unlike line {line.number}, {quoted(line.text)}"
            if abs(macro.row) > REACH:
                return (
                    f"CRF++ looks at most {REACH} rows away, unlike line {line.number}, {quoted(line.text)}"
                )
    return None


def _obstacle(model: Model) -> str | None:
    """Return why CRF++ would not predict what the model does, or None if it would."""
    template = model.features.template
    if not TYPES[model.type].is_linear:
        return f"CRF++ has no {model.type} models"
    if model.inner:
        return "CRF++ has no nested spans; train with --overlaps longest"
    if model.shape.are_examples and any(macro.row for line in template.lines for macro in line.macros):
        return "it reads each row by itself, and CRF++ would read the neighbours too"
    return template_obstacle(template)


def to_contents(model: Model, encoding: str | None) -> Contents:
    """Return the model as CRF++ stores it, or raise an error if that would change its predictions.

    The encoding is that of the text that CRF++ will be given; by default, the model's own.
    """
    if obstacle := _obstacle(model):
        raise ModelError(f"an export would change its predictions: {obstacle}")
    features = model.features
    labels = len(model.labels)
    size = model.nodes.count * labels + model.edges.count * labels**2
    if size >= 1 << 31 or 8 * size > free_memory():
        raise ModelError(f"CRF++ stores every weight, zeros too, which would take {format_bytes(4 * size)}")
    lines = [_plain_text(line) for kind in (NODE, EDGE) for line in features.template.of_kind(kind)]
    keys = features.nodes.strings.as_bytes() + features.edges.strings.as_bytes()
    blocks = [model.label_rows(), model.edges.rows()]
    columns = features.template.columns_needed
    if model.labels.banned is not None:
        ban_lines, ban_keys, ban_blocks = _bans(model.labels.banned, len(lines))
        lines = sorted(lines + ban_lines, key=lambda line: line[0] == EDGE)
        keys += ban_keys
        blocks += ban_blocks
        columns = max(columns, 1)
    offsets = offsets_of(np.repeat([block.shape[1] for block in blocks], [len(block) for block in blocks]))

    target = encoding or features.encoding
    weights = np.concatenate([block.ravel() for block in blocks])
    if spellings := features.template.spellings:
        forms_of = partial(_forms_in_corpus, Respeller(spellings), target)
        keys, offsets, weights = _with_every_form(keys, offsets, weights, forms_of)
    try:
        if target != features.encoding:
            keys = [key.decode(features.encoding).encode(target) for key in keys]
        encode = to_bytes if target == "utf-8" else lambda text: text.encode(target)
        names = [encode(name) for name in model.labels.outputs]
        templates = [encode(line) for line in lines]
    except UnicodeError:
        raise ModelError(f"some of its text cannot be written in {target}; leave out --encoding") from None
    has_separator = any(b"\0" in text or b"\n" in text for text in (*keys, *names, *templates))
    if has_separator or len(set(keys)) < len(keys):
        raise ModelError("an export would change its predictions: CRF++ could not tell its attributes apart")
    if twins_of(target):
        keys, offsets, weights = _with_every_form(
            keys, offsets, weights, partial(every_form, encoding=target)
        )
    order = sorted(range(len(keys)), key=keys.__getitem__)
    return Contents(
        names, templates, columns, Strings.of_bytes([keys[k] for k in order]), offsets[order], weights
    )


def _bans(banned: Flags, own_lines: int) -> tuple[list[str], list[bytes], list[Floats]]:
    """Return three template lines, their attributes, and weights that forbid what the scheme forbids."""
    weights: Floats = np.where(banned, BAN, 0).astype(np.float32)
    name = f"ban{own_lines}"  # A model that began as an export has lines like these already.
    lines = [f"U{name}-first:%x[-1,0]", f"U{name}-last:%x[1,0]", f"B{name}"]
    keys = [to_bytes(key) for key in (f"U{name}-first:_B-1", f"U{name}-last:_B+1", f"B{name}")]
    at_start, at_end, between = weights[-1, :-1], weights[:-1, -1], weights[:-1, :-1]
    return lines, keys, [np.stack([at_start, at_end]), between.reshape(1, -1)]


def _forms_in_corpus(respeller: Respeller, encoding: str, key: bytes) -> list[bytes]:
    """Return an attribute's normal form and the corpus's ways of writing it, in UTF-8.

    Those that the encoding lacks are left out, unless it lacks them all.
    """
    forms = []
    for form in (to_text(key), *respeller.forms(to_text(key))):
        with suppress(UnicodeError):
            form.encode(encoding, "surrogateescape")
            forms.append(to_bytes(form))
    return forms or [key]


def _with_every_form(
    keys: list[bytes], offsets: Offsets, weights: Floats, forms_of: Callable[[bytes], Iterable[bytes]]
) -> tuple[list[bytes], Offsets, Floats]:
    """Return the keys, offsets and weights with a copy for each way of writing a key.

    CRF++ compares bytes, so it would not otherwise match the other ways.
    """
    owners = {form: k for k, key in enumerate(keys) for form in forms_of(key)}
    owners |= {key: k for k, key in enumerate(keys) if key in owners}
    picks = np.fromiter(owners.values(), np.int64)
    sizes = np.diff(offsets)[picks]
    return list(owners), offsets_of(sizes), weights[ranges(offsets[picks], sizes)]


def scaled(model: Model, factor: float) -> Model:
    """Return the model with its attributes' weights multiplied by crf_test's cost factor."""
    if not 0 < factor <= 1e6:
        raise OptionError("the cost factor must be above 0, and at most 1e6")
    if factor == 1:
        return model
    if not TYPES[model.type].is_linear:
        raise OptionError(f"a cost factor does not apply to a {model.type} model")
    return replace(model, nodes=model.nodes.scaled(factor), edges=model.edges.scaled(factor))


def _plain_text(line: Line) -> str:
    """Return a template line with each macro written as CRF++'s %x[row,column]."""
    macros = [f"%x[{macro.row},{macro.view.column}]" for macro in line.macros]
    return "".join(literal + macro for literal, macro in zip(line.literals, [*macros, ""], strict=True))
