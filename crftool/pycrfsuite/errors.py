"""Refusals that are also of the classes which python-crfsuite's callers catch."""

from crftool.errors import CrftoolError

CRFSuiteError = CrftoolError


class BadValueError(CrftoolError, ValueError):
    pass


class BadStateError(CrftoolError, RuntimeError):
    pass
