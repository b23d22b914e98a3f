"""python-crfsuite's interface. Write `from crftool import pycrfsuite` in place of `import pycrfsuite`."""

from crftool.compat.crfsuite.dump import ParsedDump
from crftool.compat.crfsuite.items import CRFSuiteError, ItemSequence
from crftool.compat.crfsuite.log import LabelScore, TrainingLog
from crftool.compat.crfsuite.tagger import Tagger
from crftool.compat.crfsuite.trainer import BaseTrainer, Trainer

CRFSUITE_VERSION = "0.12.2"  # the version of CRFsuite whose files and parameters are followed

__all__ = [
    "CRFSUITE_VERSION",
    "BaseTrainer",
    "CRFSuiteError",
    "ItemSequence",
    "LabelScore",
    "ParsedDump",
    "Tagger",
    "Trainer",
    "TrainingLog",
]
