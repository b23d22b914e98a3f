"""The reports of `crftool eval`, as lines for people to read and as plots."""
