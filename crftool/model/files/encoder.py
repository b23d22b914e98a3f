"""A model's record of its pretrained encoder. See docs/model-format.md."""

import json
from dataclasses import asdict, dataclass

import numpy as np

from crftool.base import limits
from crftool.base.arrays import Array
from crftool.features.encoder.pretrained import CONFIG, Pretrained
from crftool.features.encoder.source import Encoder
from crftool.model.files import typed_json
from crftool.model.files.archive import Archive
from crftool.model.files.checks import check_weights, require

RECORD, MEANS, DEVIATIONS = "encoder/encoder.json", "encoder/means", "encoder/deviations"
MOST_LAYERS = 100


@dataclass(frozen=True)
class Record:
    """The part of an `Encoder` that is stored as JSON."""

    pretrained: Pretrained
    layers: int
    column: int


def arrays_of(encoder: Encoder) -> dict[str, Array]:
    """Return the arrays that store the encoder's record, by their names in an archive."""
    text = json.dumps(asdict(Record(encoder.pretrained, encoder.layers, encoder.column)))
    return {
        RECORD: np.frombuffer(text.encode(), np.uint8),
        MEANS: encoder.means,
        DEVIATIONS: encoder.deviations,
    }


def encoder_in(archive: Archive) -> Encoder:
    """Return the encoder that an archive records. Nothing of the encoder itself is loaded yet."""
    record = typed_json.convert(typed_json.parse(archive.array(RECORD, "u1").tobytes()), Record)
    is_in_range = 0 < record.layers <= MOST_LAYERS and 0 <= record.column <= limits.COLUMNS
    require(is_in_range and CONFIG in record.pretrained.digests, "its encoder's record is wrong")
    means, deviations = (archive.array(name, "<f4").copy() for name in (MEANS, DEVIATIONS))
    require(len(means) == len(deviations) > 0 and (deviations > 0).all(), "its encoder's scales are wrong")
    check_weights(np.concatenate([means, deviations]))
    return Encoder(record.pretrained, record.layers, record.column, means, deviations)
