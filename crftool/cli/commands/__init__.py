"""The subcommands of `crftool`, one to a module."""
