"""Writing tagged sentences: in their own format, as columns, as JSON Lines or as a page."""
