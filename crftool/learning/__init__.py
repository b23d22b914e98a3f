"""Training: from a user's files and options to a `Model`."""
