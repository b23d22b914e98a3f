"""The types of model, one in each file."""
