"""The rules of thumb about a user's file. Each guess is reported, and an option in `Reading` overrides it."""
