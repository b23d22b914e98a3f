"""The rules of thumb about a user's file. Each is said aloud, and yields to an option in `Reading`."""
