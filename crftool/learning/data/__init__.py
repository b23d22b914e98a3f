"""From what a user names to a `Task`: a corpus as numbers, in memory, on disk or on a cluster."""
