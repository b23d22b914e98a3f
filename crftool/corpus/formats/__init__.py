"""A file for each format of corpus, with its reader and its writer. corpus/reader.py lists them."""
