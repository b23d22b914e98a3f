"""Joining data, a type of model and a learner. Every way to train goes through here."""
