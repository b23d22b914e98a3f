"""Our own model file: an archive of one JSON header and flat arrays. See docs/model-format.md."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, BinaryIO

import numpy as np

from crftool import limits
from crftool.arrays import LANES, Array, Floats, Offsets, offsets_of
from crftool.corpus.schemes import SCHEMES, LabelSet
from crftool.corpus.shape import RowShape
from crftool.corpus.strings import Strings, StringSet
from crftool.errors import ModelError
from crftool.features.feature_map import FeatureMap
from crftool.features.template import EDGE, NODE, OWN, WAPITI, Template
from crftool.formats import typed_json
from crftool.formats.archive import Archive, write_archive
from crftool.formats.checks import attribute_set, check_label_count, check_weights, damage_if, require
from crftool.kernels.lattices.scoring import Placement
from crftool.kernels.text.strings import NUMBER_BITS, SLACK
from crftool.models.model import Model
from crftool.models.table import WeightTable, dense_placement
from crftool.models.types import TYPES
from crftool.settings import CONLLU, TOKENISERS

VERSION = 2
HEADER = "crftool.json"
FOLDERS = {NODE: "nodes", EDGE: "edges"}


@dataclass(frozen=True)
class _TemplateText:
    lines: tuple[str, ...]
    dialect: str
    tables: Mapping[str, Mapping[str, str]]


@dataclass(frozen=True)
class _Header:
    version: int
    type: str
    labels: LabelSet
    template: _TemplateText
    encoding: str
    node_width: int
    rows: RowShape
    training: Mapping[str, Any]


def recognise(head: bytes) -> bool:
    return head.startswith(b"PK\3\4") and head[30:].startswith(HEADER.encode())


def write(model: Model, file: BinaryIO) -> None:
    template = model.features.template
    header = _Header(
        version=VERSION,
        type=model.type,
        labels=model.labels,
        template=_TemplateText(tuple(template.texts), template.dialect, template.tables),
        encoding=model.features.encoding,
        node_width=model.nodes.placement.width,
        rows=model.rows,
        training=model.training,
    )
    text = json.dumps(header, allow_nan=False, default=asdict)
    arrays: dict[str, Array] = {HEADER: np.frombuffer(text.encode(), np.uint8)}
    for kind, folder in FOLDERS.items():
        attributes, table = model.features.attributes(kind), model.table(kind)
        arrays[f"{folder}/text"] = np.pad(attributes.strings.content, (0, SLACK))
        arrays[f"{folder}/bounds"] = attributes.strings.bounds
        arrays[f"{folder}/slots"] = attributes.index.slots
        arrays[f"{folder}/weights"] = table.storage
        if table.is_sparse:
            arrays[f"{folder}/starts"] = table.placement.starts
            arrays[f"{folder}/cells"] = table.placement.cells
    write_archive(arrays | {f"layers/{name}": layer for name, layer in model.layers.items()}, file)


def read(file: BinaryIO, encoding: str) -> Model:
    """The encoding is not needed: this format records its own."""
    archive = Archive(file)
    header = _header(archive)
    labels, template, width = header.labels, _template(header.template), header.node_width
    read_table = _table_of_version_1 if header.version == 1 else _table
    node_attributes, nodes = read_table(archive, FOLDERS[NODE], width)
    edge_attributes, edges = read_table(archive, FOLDERS[EDGE], len(labels) ** 2)
    check_label_count(len(labels), has_edges=bool(edges.count or labels.scheme))
    shapes = TYPES[header.type].layer_shapes(template, len(labels), width)
    return Model(
        header.type,
        FeatureMap(template, node_attributes, edge_attributes, header.encoding),
        labels,
        nodes,
        edges,
        {name: _layer(archive, name, shape) for name, shape in shapes.items()},
        header.rows,
        header.training,
        None if header.version == 1 else archive.file,
    )


def _header(archive: Archive) -> _Header:
    given = typed_json.parse(archive.array(HEADER, "u1").tobytes())
    version = given.get("version") if isinstance(given, dict) else None
    if isinstance(version, int) and version > VERSION:
        raise ModelError(f"has format version {version}, from a newer crftool; upgrade to read it")
    if version == 1 and isinstance(rows := given.get("rows"), dict) and rows.pop("is_conllu", False):
        rows["format"] = CONLLU
    header = typed_json.typed(given, _Header)
    require(header.version > 0, "its version is unknown")
    require(header.type in TYPES, "its type is unknown")
    labels, width = len(header.labels), header.node_width
    require(0 < width <= max(limits.UNITS, labels), "its rows have no width")
    require(width == labels or not TYPES[header.type].is_linear, "its rows do not fit its labels")
    with damage_if(LookupError, ValueError):
        "".encode(header.encoding)
    _check_labels(header.labels)
    _check_rows(header.rows)
    return header


def _check_labels(labels: LabelSet) -> None:
    named = {labels.outside, *(label for pair in labels.allowed for label in pair)} - {None}
    agree = len(labels.states) == len(labels.outputs) and named <= set(labels.outputs)
    require(agree and labels.scheme in (None, *SCHEMES), "its labels disagree")


def _check_rows(rows: RowShape) -> None:
    for number in (rows.columns, rows.label_column, *(rows.inputs or ()), *rows.numbering):
        require(number is None or 0 <= number <= limits.COLUMNS, "a column's number is not one")
    require(rows.label is None or rows.label < (rows.columns or limits.COLUMNS), "its label is in no column")
    if tokeniser := rows.tokeniser:
        require(tokeniser.unit in TOKENISERS and all(tokeniser.kept), "its tokeniser is unknown")


def _template(given: _TemplateText) -> Template:
    require(given.lines, "its template has no lines")
    require(given.dialect in (OWN, WAPITI), "its template's dialect is unknown")
    template = Template.of(list(enumerate(given.lines, 1)), "the model's template", given.dialect)
    require(given.tables.keys() >= set(template.table_names), "a word table is missing")
    return replace(template, tables=given.tables)


def _layer(archive: Archive, name: str, shape: tuple[int, ...]) -> Floats:
    layer = archive.array(f"layers/{name}", "<f4")
    require(len(layer) == math.prod(shape), f"its layer {name} has another size")
    check_weights(layer)
    return layer.reshape(shape).copy()


def _table(archive: Archive, folder: str, width: int) -> tuple[StringSet, WeightTable]:
    """Everything stays where it lies in the file."""
    strings = _strings(archive.array(f"{folder}/text", "u1"), archive.array(f"{folder}/bounds", "<i8"))
    slots = archive.array(f"{folder}/slots", "<i8")
    numbers = slots.view("<u4")[::2]  # each one more than a string's, or 0
    has_an_end = np.count_nonzero(slots) == np.count_nonzero(numbers) == len(strings) < len(slots)
    require(has_an_end and numbers.max() <= len(strings) < NUMBER_BITS >> 1, "its index is broken")
    placement = dense_placement(width)
    if f"{folder}/cells" in archive:
        starts, cells = archive.array(f"{folder}/starts", "<i8"), archive.array(f"{folder}/cells", "<i4")
        placement = Placement(width, starts, cells)
    weights = _weights(len(strings), placement, archive.array(f"{folder}/weights", "<f4"))
    return StringSet.indexed(strings, slots), weights


def _table_of_version_1(archive: Archive, folder: str, width: int) -> tuple[StringSet, WeightTable]:
    """It has lengths in place of bounds, no room to spare after its arrays, and no index."""
    text = np.pad(archive.array(f"{folder}/text", "u1"), (0, SLACK))
    strings = _strings(text, offsets_of(archive.array(f"{folder}/lengths", "<u4")))
    placement = dense_placement(width)
    if f"{folder}/cells" in archive:
        counts, cells = archive.array(f"{folder}/counts", "<u4"), archive.array(f"{folder}/cells", "<i4")
        placement = Placement(width, offsets_of(counts), cells.copy())
    storage = np.pad(archive.array(f"{folder}/weights", "<f4"), (0, LANES))
    return attribute_set(strings), _weights(len(strings), placement, storage)


def _strings(text: Array, bounds: Offsets) -> Strings:
    require(_are_offsets(bounds, len(text) - SLACK), "its attributes' lengths do not add up")
    return Strings(text, bounds)


def _weights(count: int, placement: Placement, storage: Floats) -> WeightTable:
    (width, starts, cells), size = placement, len(storage) - LANES
    table = WeightTable(count, placement, storage)
    if table.is_sparse:
        add_up = len(starts) == count + 1 and _are_offsets(starts, size) and len(cells) == size
        require(add_up, "its weights' counts do not add up")
        require(cells.min(initial=0) >= 0 and cells.max(initial=0) < width, "a weight belongs to no label")
    else:
        require(size == count * width, "its weights do not fit its attributes")
    check_weights(storage)
    return table


def _are_offsets(offsets: Offsets, end: int) -> bool:
    """Whether they rise from 0 to `end`."""
    return (
        len(offsets) > 0
        and offsets[0] == 0
        and offsets[-1] == end
        and bool((offsets[:-1] <= offsets[1:]).all())
    )
