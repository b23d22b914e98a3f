"""A small chunking corpus for a first run. README.md in this folder says what it is."""

from pathlib import Path


def sample_path(part: str) -> Path:
    """Of "train" or "test"."""
    return Path(__file__).with_name(f"{part}.txt")
