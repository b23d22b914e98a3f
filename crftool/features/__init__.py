"""Rows to attribute numbers: templates, their macros, and the data set that results."""
