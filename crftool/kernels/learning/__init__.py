"""Gradients, and the steps that learners take."""
