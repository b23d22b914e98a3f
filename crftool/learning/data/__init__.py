"""Turning a user's files into a `Task`: a corpus as numbers, in memory, on disk or on a cluster."""
