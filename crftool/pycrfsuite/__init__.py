"""python-crfsuite's interface. Write `from crftool import pycrfsuite` in place of `import pycrfsuite`."""

from crftool.pycrfsuite.errors import CRFSuiteError
from crftool.pycrfsuite.items import ItemSequence
from crftool.pycrfsuite.tagger import Tagger
from crftool.pycrfsuite.trainer import BaseTrainer, Trainer

CRFSUITE_VERSION = "0.12.2"  # whose files and parameters these are

__all__ = ["CRFSUITE_VERSION", "BaseTrainer", "CRFSuiteError", "ItemSequence", "Tagger", "Trainer"]
