"""The meaning of labels: chunks, their schemes, and the states that a model scores."""
