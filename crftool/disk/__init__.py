"""Temporary files, for what does not fit in memory."""
