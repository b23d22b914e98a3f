"""Writing tagged sentences: in their own format, as columns or as JSON Lines."""
