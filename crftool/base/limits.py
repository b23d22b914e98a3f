"""Limits on input, far above real use. docs/deployment.md explains them."""

LINE_BYTES = 1 << 20
SENTENCE_BYTES = 64 << 20
SENTENCE_ROWS = 2_000_000
RECORD_BYTES = 16 << 20  # of a line of text, a JSON record or a brat document
NESTING = 100  # levels of JSON or XML
MENTIONS = 10_000  # entities without offsets in one record, each of which is sought in its text
COLUMNS = 4_096
CORPUS_BYTES = 2 << 30  # of a corpus that is held in memory
WORD_TABLE_BYTES = 256 << 20  # of a word list or table
PACKED_MODEL_BYTES = 2 << 30  # of a gzipped model, once unpacked
TEMPLATE_BYTES = 1 << 20
TEMPLATE_LINES = 5_000
MACRO_OFFSET = 1_000  # rows between a token and what a macro reads
REGEX_SIZE = 5_000  # characters in all of a template's regular expressions, with counted repeats written out
REGEX_TEXT = 1_000  # characters of a cell that a regular expression reads
CHAIN_LABELS = 4_096  # of a model with transitions
LABELS = 1_000_000
MOST_CANDIDATES = 64  # of a token in a pruned lattice
COPIES = 100  # of each sentence, under --augment
LOWEST_THRESHOLD = 0.001  # A token is in at most the inverse of this many chunks.
BEST_PATHS = 10_000
UNITS = 4_096  # of a hidden layer or an embedding
VECTOR_DIMENSIONS = 4_096  # dimensions of a word vector
THREADS = 1_024
