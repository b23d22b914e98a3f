"""From a task to a model: choosing a learner, and running it. Every way to train goes through here."""
