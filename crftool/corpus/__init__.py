"""Rows in and out: column files, CoNLL-U and label schemes."""
