"""The check that a template reads the columns of a corpus that it is meant to read."""

from crftool.base.errors import InputError
from crftool.corpus.labels.joining import JOINER
from crftool.corpus.layout import Layout
from crftool.corpus.sentences import Sentences
from crftool.features.template import Macro, Template


def placed(template: Template, corpus: Sentences) -> Template:
    """Return the template fitted to the corpus, or raise InputError if it reads a wrong column.

    A bundled template moves to where the corpus has its words. A user's own keeps its column numbers.
    """
    layout = corpus.layout
    if template.is_portable and template.columns_needed <= len(layout.inputs):
        template = template.renumbered(layout.inputs)
    elif template.is_portable:
        cause = f"the template {template.source} reads {template.columns_needed} columns besides the label"
        raise corpus.error(
            f"{cause}, and there are {len(layout.inputs)}; use another, such as ner, or leave out -t"
        )
    read = template.columns_read
    word_columns = [k for k in sorted(read) if corpus.columns[k : k + 1] == (corpus.words,)]
    if len(word_columns) > 1 and layout.names:
        others = ", ".join(
            f"{name} is {k}" for k, name in enumerate(layout.names[:5]) if k not in word_columns
        )
        raise InputError(
            f"reads columns {word_columns[0]} and {word_columns[1]}, which are both the word; {others}",
            template.source,
        )
    for line in template.lines:
        for macro in line.macros:
            if fault := _fault(macro, layout, reads_words=layout.word in read):
                raise InputError(f"position {macro.position}: {fault}", template.source, line.number)
    return template


def _fault(macro: Macro, layout: Layout, reads_words: bool) -> str | None:
    """Return what is wrong with the column that a macro reads, or None."""
    column = macro.view.column
    if column in layout.joined:
        cause = f"column {column} is part of the label, {JOINER.join(layout.joined_names)}"
        return f"{cause}; read another column, or leave this one out of --label-column"
    if column == layout.label or column >= layout.width:
        found = "is the label" if column == layout.label else "does not exist"
        advice = (
            f"the words are in column {layout.word}, and the labels in {layout.label} (see --label-column)"
        )
        return f"column {column} {found}: the corpus has columns 0 to {layout.width - 1}; {advice}"
    # A token's own number can be a feature. Its neighbours' or its spelling are read only by mistake.
    may_be_intended = macro.row == 0 and macro.view.is_plain and reads_words
    if column in layout.numbering and not may_be_intended:
        return (
            f"column {column} holds token numbers or ids, not words; read the words in column {layout.word}"
            f" or, if these are words, use --word-column {column}"
        )
    return None
