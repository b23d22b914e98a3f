"""Text macros applied once to each distinct value, however many batches it turns up in."""

import threading
from collections.abc import Mapping

import numpy as np

from crftool.arrays import Ids
from crftool.corpus.column import Column
from crftool.corpus.strings import Strings, StringSet
from crftool.features.macros import TextFunction
from crftool.features.template import View

REMEMBERED_VALUES = 1 << 18  # past which it starts afresh, so that a stream's memory stays flat


class ColumnMemo:
    """What some views make of one column's values. Threads can share it."""

    def __init__(self, functions: Mapping[View, TextFunction]) -> None:
        self._functions, self._lock = functions, threading.Lock()
        self._forget()

    def _forget(self) -> None:
        self._values = StringSet()
        self._results = {view: StringSet() for view in self._functions}
        self._result_of_value = {view: np.zeros(0, np.int32) for view in self._functions}

    def apply(self, column: Column) -> dict[View, Column]:
        with self._lock:
            if len(self._values) > REMEMBERED_VALUES:
                self._forget()
            try:
                numbers = self._learn(column.values)
            except BaseException:  # an interrupt would leave values without their results
                self._forget()
                raise
            found = {
                view: (self._results[view].strings, self._result_of_value[view]) for view in self._functions
            }
        columns = {}
        for view, (results, result_of_value) in found.items():
            used, codes = np.unique(result_of_value[numbers], return_inverse=True)
            columns[view] = Column(results.take(used), codes.astype(np.int32)[column.codes])
        return columns

    def _learn(self, values: Strings) -> Ids:
        known = len(self._values)
        numbers = self._values.add(values)
        if new := values.take(np.flatnonzero(numbers >= known)).as_texts():
            for view, function in self._functions.items():
                results = self._results[view].add(Strings.of(map(function, new)))
                self._result_of_value[view] = np.append(self._result_of_value[view], results)
        return numbers
