"""Small corpora for a first run. README.md in this folder says what they are."""

from pathlib import Path


def sample_path(part: str) -> Path:
    """Of "train", "test" or "entities"."""
    return Path(__file__).with_name("entities.jsonl" if part == "entities" else f"{part}.txt")
