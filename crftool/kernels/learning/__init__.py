"""Kernels for gradients, and for the steps that learners take."""
