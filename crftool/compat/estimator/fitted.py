"""An estimator's model, and the views of it that callers ask for. Each is made once, on first use."""

import tempfile
import weakref
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from crftool.api.tagger import Tagger
from crftool.base.arrays import Array
from crftool.base.lazy import cached_property
from crftool.base.pickles import public
from crftool.base.settings import CRFSUITE
from crftool.compat.crfsuite.dump import ParsedDump
from crftool.compat.crfsuite.tagger import Tagger as CrfsuiteTagger
from crftool.model.files.catalogue import model_bytes
from crftool.model.model import Model


@public("crftool")
class ModelFile(NamedTuple):
    """The file of an estimator's model, as sklearn_crfsuite's `modelfile` gives it."""

    name: str | None


class Fitted:
    """An estimator's model, with its taggers and its contents in CRFsuite's terms."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.crfsuite_tagger = CrfsuiteTagger()
        self.crfsuite_tagger.use(model)
        self.tagger = Tagger(model)
        self._temporary: str | None = None

    @cached_property
    def info(self) -> ParsedDump:
        return ParsedDump.of(model_bytes(self.model, CRFSUITE))

    @cached_property
    def attributes(self) -> list[str]:
        return list(self.info.attributes)

    def temporary_file(self, is_kept: bool) -> str:
        """Return the path of a temporary copy of the model, in CRFsuite's format.

        Unless it is kept, the file is deleted when this object is.
        """
        if self._temporary is None:
            with tempfile.NamedTemporaryFile(prefix="model", suffix=".crfsuite", delete=False) as file:
                file.write(model_bytes(self.model, CRFSUITE))
            if not is_kept:
                weakref.finalize(self, Path(file.name).unlink, missing_ok=True)
            self._temporary = file.name
        return self._temporary


_unpickled = bytes  # 0.2.0's pickles pass an estimator's model file through this name.


@public("crftool")
class Predictions(list[list[Any]]):
    """A list with the predictions for each sequence.

    To numpy each sequence is one object, which lets `cross_val_predict` join folds.
    """

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        return np.fromiter(self, object, len(self))

    def tolist(self) -> list[list[Any]]:
        """Return a plain list. sklearn-crfsuite 0.5 gives an array, so its callers ask for this."""
        return list(self)
