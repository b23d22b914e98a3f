"""The corpus formats, each in a file with its reader and its writer. corpus/reader.py lists them."""
