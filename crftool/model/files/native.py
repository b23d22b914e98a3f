"""Our own model file: an archive of one JSON header and flat arrays. See docs/model-format.md."""

import math
from dataclasses import replace
from typing import BinaryIO

import numpy as np

from crftool.base.arrays import LANES, Array, Floats, offsets_of
from crftool.base.settings import CRFSUITE
from crftool.corpus.shape import ATTRIBUTES_SHAPE
from crftool.corpus.text.normalisation import INVISIBLE
from crftool.corpus.text.strings import StringSet
from crftool.features.feature_map import FeatureMap
from crftool.features.tables import indexed
from crftool.features.template import EDGE, GIVEN, NODE, OWN, WAPITI, Template
from crftool.kernels.lattices.scoring import Placement
from crftool.kernels.text.strings import ABSENT, SLACK
from crftool.model.dense_network import DenseNetwork, rows_for
from crftool.model.files import encoder, vectors
from crftool.model.files.archive import (
    Archive,
    checked_strings,
    first_member_is,
    read_string_set,
    string_set_arrays,
    write_archive,
)
from crftool.model.files.checks import (
    LARGEST_FACTOR,
    are_offsets,
    attribute_set,
    check_label_count,
    check_weights,
    require,
)
from crftool.model.files.header import HEADER, Header, header_text, read_header
from crftool.model.files.tables import table_arrays, tables_in
from crftool.model.model import Model
from crftool.model.table import WeightTable, dense_placement
from crftool.model.types.catalogue import type_of

FOLDERS = {NODE: "nodes", EDGE: "edges"}
NETWORK_ROWS, NETWORK_WEIGHTS = "window/rows", "window/weights"
LARGEST_VALUES = "nodes/largest_values"
INNER = "inner"  # the folder of an inner model's header and weights


def recognise(head: bytes) -> bool:
    return first_member_is(head, HEADER)


def write(model: Model, file: BinaryIO) -> None:
    template = model.features.template
    arrays = _head_arrays(model)
    for kind, folder in FOLDERS.items():
        arrays |= string_set_arrays(model.features.attributes(kind), folder)
    arrays |= table_arrays(template)
    if template.vectors:
        arrays |= vectors.arrays_of(template.vectors)
    if template.encoder:
        arrays |= encoder.arrays_of(template.encoder)
    if model.inner:
        arrays |= {f"{INNER}/{name}": array for name, array in _head_arrays(model.inner).items()}
    write_archive(arrays, file)


def _head_arrays(model: Model) -> dict[str, Array]:
    """Return the arrays of a model's header and weights, which are all that it has besides its features."""
    arrays: dict[str, Array] = {HEADER: np.frombuffer(header_text(model).encode(), np.uint8)}
    for kind, folder in FOLDERS.items():
        table = model.table(kind)
        arrays[f"{folder}/weights"] = table.storage
        if table.is_sparse:
            arrays[f"{folder}/starts"] = table.placement.starts
            arrays[f"{folder}/cells"] = table.placement.cells
    if model.largest_values is not None:
        arrays[LARGEST_VALUES] = model.largest_values
    if model.dense_network:
        arrays |= _network_arrays(model.dense_network)
    return arrays | {f"layers/{name}": layer for name, layer in model.layers.items()}


def read(file: BinaryIO, encoding: str) -> Model:
    """Return the model in a file. `encoding` is ignored, since this format records its own."""
    archive = Archive(file)
    header = read_header(archive)
    template = _template(header, archive)
    read_attributes = _attributes_of_version_1 if header.version == 1 else read_string_set
    nodes, edges = (read_attributes(archive, folder) for folder in FOLDERS.values())
    if header.version == 1 and len(nodes) and not template.of_kind(NODE):  # An estimator saved it.
        template = Template.of_given()
        header = replace(header, rows=ATTRIBUTES_SHAPE)
    require(
        template.takes_attributes == (header.rows.format == CRFSUITE), "its template does not fit its rows"
    )
    if template.takes_attributes:
        require(template.texts == [EDGE] and len(edges) <= 1, "its template does not fit its attributes")
    model = _head(archive, header, FeatureMap(template, nodes, edges, header.encoding))
    require(header.is_nested == (HEADER in archive.within(INNER)), "its inner model is missing")
    if not header.is_nested:
        return model
    inner_header = replace(read_header(archive.within(INNER)), type=header.type, rows=header.rows)
    return replace(model, inner=_head(archive.within(INNER), inner_header, model.features))


def _head(archive: Archive, header: Header, features: FeatureMap) -> Model:
    """Return the model that has these features, and the archive's weights."""
    labels, width, template = header.labels, header.node_width, features.template
    read_table = _table_of_version_1 if header.version == 1 else _table
    nodes = read_table(archive, FOLDERS[NODE], len(features.nodes), width)
    edges = read_table(archive, FOLDERS[EDGE], len(features.edges), len(labels) ** 2)
    check_label_count(len(labels), has_edges=bool(edges.count or labels.scheme))
    model_type = type_of(header.type, features)
    require(model_type.has_dense_network == (NETWORK_ROWS in archive), "its hidden layer does not fit it")
    network = _network(archive, header, features) if model_type.has_dense_network else None
    may_prune = model_type.is_linear and features.shared_edges and bool(template.of_kind(EDGE))
    require(may_prune or not (header.candidates or labels.parts), "its type does not fit its lattice")
    shapes = model_type.layer_shapes(template, len(labels), width)
    return Model(
        header.type,
        features,
        labels,
        nodes,
        edges,
        {name: _layer(archive, name, shape) for name, shape in shapes.items()},
        header.rows,
        header.training,
        network,
        _largest_values(archive, nodes.count),
        header.candidates,
    )


def _template(header: Header, archive: Archive) -> Template:
    """Return the model's template, with its word tables, vectors and encoder."""
    given = header.template
    require(given.lines, "its template has no lines")
    require(given.dialect in (OWN, WAPITI, GIVEN), "its template's dialect is unknown")
    template = Template.of(list(enumerate(given.lines, 1)), "the model's template", given.dialect)
    if given.normalises:
        patterns = "".join(view.argument for view in template.views if view.has_pattern)
        require(set(patterns).isdisjoint(INVISIBLE), "a pattern holds an invisible mark")
    if header.version >= 3:
        tables = tables_in(archive, template)
    else:
        require(given.tables.keys() >= set(template.table_names), "a word table is missing")
        tables = {
            name: indexed(given.tables[name], template.index_kinds(name)) for name in template.table_names
        }
    known = None if template.vector_column is None else vectors.vectors_in(archive)
    return replace(
        template,
        tables=tables,
        vectors=known,
        encoder=encoder.encoder_in(archive) if encoder.RECORD in archive else None,
        normalises=given.normalises,
        spellings=given.spellings,
    )


def _layer(archive: Archive, name: str, shape: tuple[int, ...]) -> Floats:
    layer = archive.array(f"layers/{name}", "<f4")
    require(len(layer) == math.prod(shape), f"its layer {name} has another size")
    check_weights(layer)
    return layer.reshape(shape).copy()


def _largest_values(archive: Archive, attributes: int) -> Floats | None:
    if LARGEST_VALUES not in archive:
        return None
    values = archive.array(LARGEST_VALUES, "<f4")
    are_sizes = ((values >= 0) & np.isfinite(values)).all()
    require(len(values) == attributes and are_sizes, "its attributes' largest values do not fit them")
    return values


def _network_arrays(network: DenseNetwork) -> dict[str, Array]:
    return {
        NETWORK_ROWS: network.rows,
        NETWORK_WEIGHTS: network.attributes.storage,
        "layers/window": network.input,
        "layers/unit_bias": network.bias,
        "layers/output": network.output,
    }


def _network(archive: Archive, header: Header, features: FeatureMap) -> DenseNetwork:
    assert features.dense_source
    labels, units = len(header.labels), len(archive.array("layers/unit_bias", "<f4"))
    require(header.node_width == header.labels.cell_count and units, "its hidden layer does not fit it")
    rows = archive.array(NETWORK_ROWS, "<i4")
    has_row = rows != ABSENT
    are_in_order = len(rows) == len(features.nodes) and (rows == rows_for(has_row)).all()
    require(are_in_order, "its hidden rows are out of order")
    network = DenseNetwork(
        rows,
        _weights(int(has_row.sum()), dense_placement(units), archive.array(NETWORK_WEIGHTS, "<f4")),
        _layer(archive, "window", (features.dense_source.width, units)),
        _layer(archive, "unit_bias", (units,)),
        _layer(archive, "output", (units, labels)),
    )
    for weights in (network.attributes.storage, network.input, network.bias, network.output):
        check_weights(weights, LARGEST_FACTOR)
    return network


def _table(archive: Archive, folder: str, count: int, width: int) -> WeightTable:
    """Return the weights of a folder's `count` attributes, which are used where they lie in the file."""
    placement = dense_placement(width)
    if f"{folder}/cells" in archive:
        starts = archive.array(f"{folder}/starts", "<i8")
        cells = archive.array(f"{folder}/cells", "<i4")
        placement = Placement(width, starts, cells)
    return _weights(count, placement, archive.array(f"{folder}/weights", "<f4"))


def _attributes_of_version_1(archive: Archive, folder: str) -> StringSet:
    """Return a folder's attributes. Version 1 has lengths in place of bounds, and no slack or index."""
    text = np.pad(archive.array(f"{folder}/text", "u1"), (0, SLACK))
    return attribute_set(checked_strings(text, offsets_of(archive.array(f"{folder}/lengths", "<u4"))))


def _table_of_version_1(archive: Archive, folder: str, count: int, width: int) -> WeightTable:
    """Read a table of weights in version 1, which has counts in place of starts, and no closing zeros."""
    placement = dense_placement(width)
    if f"{folder}/cells" in archive:
        counts = archive.array(f"{folder}/counts", "<u4")
        cells = archive.array(f"{folder}/cells", "<i4")
        placement = Placement(width, offsets_of(counts), cells.copy())
    return _weights(count, placement, np.pad(archive.array(f"{folder}/weights", "<f4"), (0, LANES)))


def _weights(count: int, placement: Placement, storage: Floats) -> WeightTable:
    """Return a table of these arrays, once they are known to agree and to hold finite weights."""
    width, starts, cells = placement
    size = len(storage) - LANES
    table = WeightTable(count, placement, storage)
    if table.is_sparse:
        add_up = len(starts) == count + 1 and are_offsets(starts, size) and len(cells) == size
        require(add_up, "its weights' counts do not add up")
        require(cells.min(initial=0) >= 0 and cells.max(initial=0) < width, "a weight belongs to no label")
    else:
        require(size == count * width, "its weights do not fit its attributes")
    check_weights(storage)
    return table
