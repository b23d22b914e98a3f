"""Bytes to cells, strings and attribute numbers."""
