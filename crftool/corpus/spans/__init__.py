"""Texts with spans of characters, and how they become labelled tokens."""
