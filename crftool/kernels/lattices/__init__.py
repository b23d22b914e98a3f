"""Kernels that turn weights into scores, and scores into best paths and marginals."""
