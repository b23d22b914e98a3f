"""Weights to scores, and scores to best paths and marginals."""
