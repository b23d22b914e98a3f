"""Our own model file: an uncompressed ZIP of one JSON header and flat arrays. See docs/model-format.md."""

import json
import math
import zipfile
from dataclasses import asdict, replace
from typing import Any, BinaryIO

import numpy as np

from crftool import limits
from crftool.arrays import Array, offsets_of
from crftool.corpus.schemes import SCHEMES, LabelSet
from crftool.corpus.shape import RowShape
from crftool.corpus.strings import Strings, StringSet
from crftool.corpus.tokeniser import Tokeniser
from crftool.errors import ModelError
from crftool.features.feature_map import FeatureMap
from crftool.features.template import EDGE, NODE, OWN, WAPITI, Template
from crftool.formats.checks import attribute_set, check_label_count, check_weights, require
from crftool.kernels.lattices.scoring import Placement
from crftool.kernels.text.strings import SLACK
from crftool.models.model import Model
from crftool.models.table import WeightTable, dense_placement
from crftool.models.types import TYPES
from crftool.settings import CONLLU, TOKENISERS

VERSION = 2
HEADER = "crftool.json"
FOLDERS = {NODE: "nodes", EDGE: "edges"}
READ_BYTES = 1 << 18


def recognise(head: bytes) -> bool:
    return head.startswith(b"PK\3\4") and head[30:].startswith(HEADER.encode())


def write(model: Model, file: BinaryIO) -> None:
    template = model.features.template
    header = {
        "version": VERSION,
        "type": model.type,
        "labels": asdict(model.labels),
        "template": {"lines": template.texts, "dialect": template.dialect, "tables": template.tables},
        "encoding": model.features.encoding,
        "node_width": model.nodes.placement.width,
        "rows": asdict(model.rows),
        "training": model.training,
    }
    arrays: dict[str, Array] = {HEADER: np.frombuffer(json.dumps(header, allow_nan=False).encode(), np.uint8)}
    for kind, folder in FOLDERS.items():
        strings, table = model.features.attributes(kind).strings, model.table(kind)
        arrays[f"{folder}/text"], arrays[f"{folder}/lengths"] = strings.content, strings.lengths.astype("<u4")
        arrays[f"{folder}/weights"] = table.weights
        if table.is_sparse:
            arrays[f"{folder}/counts"] = np.diff(table.placement.starts).astype("<u4")
            arrays[f"{folder}/cells"] = table.placement.cells
    arrays |= {f"layers/{name}": layer.ravel() for name, layer in model.layers.items()}
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            member = zipfile.ZipInfo(
                name
            )  # with a fixed date and system, so that equal models are equal files
            member.create_system, member.external_attr, member.file_size = 3, 0o644 << 16, array.nbytes
            with archive.open(member, "w") as stream:
                stream.write(array.data.cast("B") if array.size else b"")


def read(file: BinaryIO, encoding: str) -> Model:
    """The encoding is not needed: this format records its own."""
    archive = _Archive(file)
    header = json.loads(archive.array(HEADER, "u1").tobytes())
    require(isinstance(header["version"], int) and header["version"] > 0, "its version is unknown")
    if header["version"] > VERSION:
        raise ModelError(f"has format version {header['version']}, from a newer crftool; upgrade to read it")
    kind, labels = TYPES[header["type"]], _labels(header["labels"])
    template, width = _template(header["template"]), header["node_width"]
    require(isinstance(width, int) and 0 < width <= max(limits.UNITS, len(labels)), "its rows have no width")
    require(width == len(labels) or not kind.is_linear, "its rows do not fit its labels")
    "".encode(header["encoding"])
    node_attributes, nodes = archive.table(FOLDERS[NODE], width)
    edge_attributes, edges = archive.table(FOLDERS[EDGE], len(labels) ** 2)
    check_label_count(len(labels), has_edges=bool(edges.count or labels.scheme))
    layers = {}
    for name, shape in kind.layer_shapes(template, len(labels), width).items():
        require(
            archive.length(f"layers/{name}", "<f4") == math.prod(shape), f"its layer {name} has another size"
        )
        layers[name] = archive.array(f"layers/{name}", "<f4").reshape(shape)
        check_weights(layers[name])
    features = FeatureMap(template, node_attributes, edge_attributes, header["encoding"])
    return Model(
        header["type"],
        features,
        labels,
        nodes,
        edges,
        layers,
        _rows(header["rows"]),
        dict(header["training"]),
    )


def _texts(value: Any) -> tuple[str, ...]:
    require(
        isinstance(value, list) and all(isinstance(text, str) for text in value),
        "a list of strings is not one",
    )
    "".join(value).encode("utf-8", "surrogateescape")
    return tuple(value)


def _labels(given: dict[str, Any]) -> LabelSet:
    allowed = tuple((before, after) for before, after in given.get("allowed", []))
    labels = LabelSet(
        _texts(given["states"]), _texts(given["outputs"]), given["scheme"], allowed, given.get("outside")
    )
    named = {labels.outside, *(label for pair in allowed for label in pair)} - {None}
    agree = len(labels.states) == len(labels.outputs) and named <= set(labels.outputs)
    require(agree and labels.scheme in (None, *SCHEMES), "its labels disagree")
    return labels


def _template(given: dict[str, Any]) -> Template:
    require(given["dialect"] in (OWN, WAPITI), "its template's dialect is unknown")
    template = Template.of(
        list(enumerate(_texts(given["lines"]), 1)), "the model's template", given["dialect"]
    )
    tables = {name: dict(given["tables"][name]) for name in template.table_names}
    for table in tables.values():
        _texts([*table, *table.values()])
    return replace(template, tables=tables)


def _rows(given: dict[str, Any]) -> RowShape:
    values: dict[str, Any] = {name: tuple(x) if isinstance(x, list) else x for name, x in given.items()}
    if values.pop("is_conllu", False):  # all that version 1 says of the format
        values["format"] = CONLLU
    rows = RowShape(**values)
    for number in (rows.columns, rows.label_column, *(rows.inputs or ()), *rows.numbering):
        is_column = isinstance(number, int) and 0 <= number <= limits.COLUMNS
        require(number is None or is_column, "a column's number is not one")
    require(rows.label is None or rows.label < (rows.columns or limits.COLUMNS), "its label is in no column")
    _texts([*(rows.labels_in_features or ()), *rows.label_names, *rows.names, rows.format or ""])
    return replace(rows, tokeniser=_tokeniser(given["tokeniser"]) if rows.tokeniser else None)


def _tokeniser(given: dict[str, Any]) -> Tokeniser:
    tokeniser = replace(Tokeniser(**given), kept=_texts(given["kept"]))
    _texts([tokeniser.joiners, tokeniser.leaders])
    has_sizes = isinstance(tokeniser.whole_up_to, int) and isinstance(tokeniser.longest_word, int | None)
    require(tokeniser.unit in TOKENISERS and has_sizes and all(tokeniser.kept), "its tokeniser is unknown")
    return tokeniser


class _Archive:
    """zipfile verifies each member's CRC-32 as it is read."""

    def __init__(self, file: BinaryIO) -> None:
        self.size = file.seek(0, 2)
        self.zip = zipfile.ZipFile(file)

    def length(self, name: str, dtype: str) -> int:
        member = self.zip.getinfo(name)
        is_plain = member.compress_type == zipfile.ZIP_STORED and not member.flag_bits & 1
        require(is_plain and member.file_size <= self.size, f"{name} is compressed, or longer than the file")
        length, rest = divmod(member.file_size, np.dtype(dtype).itemsize)
        require(not rest, f"{name} ends within a number")
        return length

    def fill(self, name: str, array: Array) -> None:
        target = array.view(np.uint8).data
        with self.zip.open(name) as stream:
            for start in range(0, len(target), READ_BYTES):
                part = target[start : start + READ_BYTES]
                part[:] = stream.read(len(part))

    def array(self, name: str, dtype: str, spare: int = 0) -> Array:
        array = np.zeros(self.length(name, dtype) + spare, dtype)
        self.fill(name, array[: len(array) - spare])
        return array

    def table(self, folder: str, width: int) -> tuple[StringSet, WeightTable]:
        bounds, text = (
            offsets_of(self.array(f"{folder}/lengths", "<u4")),
            self.array(f"{folder}/text", "u1", SLACK),
        )
        require(bounds[-1] + SLACK == len(text), "its attributes' lengths do not add up")
        count, size, placement = (
            len(bounds) - 1,
            self.length(f"{folder}/weights", "<f4"),
            dense_placement(width),
        )
        if f"{folder}/cells" in self.zip.namelist():
            placement = Placement(
                width, offsets_of(self.array(f"{folder}/counts", "<u4")), self.array(f"{folder}/cells", "<i4")
            )
            cells, starts = placement.cells, placement.starts
            require(
                len(starts) == count + 1 and starts[-1] == len(cells) == size,
                "its weights' counts do not add up",
            )
            require(
                cells.min(initial=0) >= 0 and cells.max(initial=0) < width, "a weight belongs to no label"
            )
        else:
            require(size == count * width, "its weights do not fit its attributes")
        table = WeightTable.blank(count, placement)
        self.fill(f"{folder}/weights", table.weights)
        check_weights(table.weights)
        return attribute_set(Strings(text, bounds)), table
