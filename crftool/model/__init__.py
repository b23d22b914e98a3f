"""The trained model: its weights, its types and its files."""
