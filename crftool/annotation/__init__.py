"""Getting more from those who label: which labels to check, and which sentences to label next."""
