"""Every guess about a user's file. Each yields to an option in `Reading`, and ends up in a `Layout`."""
