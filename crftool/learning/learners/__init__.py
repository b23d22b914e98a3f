"""One file for each learner. None knows about text, or prints."""
