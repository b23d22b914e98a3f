"""Weights to scores and back: one file for each type of model, and what they share."""
