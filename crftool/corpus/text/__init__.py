"""Bytes to text, text to tokens, and lists of strings in flat arrays."""
