"""The learners, with one file for each. None of them knows about text, or prints."""
