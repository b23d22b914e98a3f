"""Checking that a template's word lists match the corpus. One that never does can teach a model nothing."""

import operator
from dataclasses import replace
from functools import partial

from crftool.base.errors import InputError
from crftool.base.parts import Parts
from crftool.base.safe_text import quoted
from crftool.corpus.notes import Note
from crftool.corpus.sentences import Sentences
from crftool.features.extraction import Extractor
from crftool.features.macros import FALSE, NOT_LISTED
from crftool.features.phrases import OUTSIDE
from crftool.features.template import Template, View

NO_MATCH = {"in": FALSE, "lookup": NOT_LISTED, "phrase": OUTSIDE}  # what each macro gives for other tokens
FIRST_TOKENS = 10_000  # Most lists match within so many tokens, and then the rest need not be read.


def check_lists(template: Template, digest: Sentences, parts: Parts[Sentences]) -> tuple[Note, ...]:
    """Refuse a list that matches no token.

    Beside lists that do match, it may belong to a template that serves several corpora, and draws a warning.
    """
    if not template.table_views:
        return ()
    lists_alone = _reading_only(template, template.table_views)
    unmatched = _unmatched(lists_alone, digest.head(len(digest), FIRST_TOKENS))
    if unmatched:
        unmatched &= parts.fold(partial(_unmatched, lists_alone), operator.and_)
    views = [view for view in template.table_views if view.argument in unmatched]
    none_match = unmatched == set(template.table_names)
    warnings = {}
    for view in views:
        keys = [key for key, _ in template.index_of(view).entries()]
        is_csv = any(all(mark in key for key in keys) for mark in ",;")
        cause = f"{quoted(view.argument)} matches no token of column {view.column}"
        message = f"{cause}; {_advice(view, keys, is_csv)}"
        if none_match or is_csv:
            raise InputError(message, template.source)
        warnings[view.argument] = Note(f"{template.source}: {message}", is_warning=True)
    return tuple(warnings.values())


def _reading_only(template: Template, views: list[View]) -> Template:
    """Return the template without the macros that have other views, and without its vectors."""
    lines = [
        replace(line, literals=("", ""), macros=(macro,))
        for line in template.lines
        for macro in line.macros
        if macro.view in views
    ]
    return replace(template, lines=tuple(lines), vectors=None)


def _unmatched(template: Template, sentences: Sentences) -> set[str]:
    """Return the names of the lists in which no macro finds any of these tokens."""
    columns = Extractor(template, "utf-8").columns(sentences)
    matched = {
        view.argument for view, column in columns.items() if column.where(NO_MATCH[view.name].__ne__).any()
    }
    return set(template.table_names) - matched


def _advice(view: View, keys: list[str], is_csv: bool) -> str:
    if not keys:
        return "it is empty, so fill it in, or delete the lines that read it"
    if is_csv:
        return "it looks like CSV, so put each entry alone on its line, with any value after a tab"
    ways = []
    if view.name != "phrase" and any(" " in key for key in keys):
        ways.append("use %phrase for entries of several tokens")
    if not view.capital:
        ways.append(f"use %{view.name.capitalize()} to ignore case")
    return ", or ".join([*ways, "delete the lines that read it"])
