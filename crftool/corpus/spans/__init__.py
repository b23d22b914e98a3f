"""Texts with spans of characters, and how they become labelled tokens."""

from crftool.corpus.spans.document import Span as Span  # 0.2.0's pickles look for it here.
