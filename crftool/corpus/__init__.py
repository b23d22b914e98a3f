"""Reading corpus files into `Sentences`, and writing them back with new labels."""
