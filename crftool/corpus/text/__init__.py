"""The handling of text: decoding bytes, cutting text into tokens, and holding strings in flat arrays."""
