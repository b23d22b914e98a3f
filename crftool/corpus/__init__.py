"""Files to `Sentences` and back. Nothing above this package knows which format a file was in."""
