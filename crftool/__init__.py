"""Fast sequence labelling with conditional random fields."""

__version__ = "0.1.0"
