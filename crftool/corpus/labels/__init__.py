"""What labels mean: chunks, their schemes, and the states that a model scores."""
