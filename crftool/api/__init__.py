"""Training and tagging from Python. `crftool` itself offers the names that programs use."""
