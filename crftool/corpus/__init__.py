"""Files to `Sentences` and back."""
