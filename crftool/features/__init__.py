"""Feature extraction: templates and their macros, which turn rows into a data set of attribute numbers."""
