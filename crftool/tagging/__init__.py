"""Applying a model: best paths, marginals, n-best, constraints, and how they are written."""
