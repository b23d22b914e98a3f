"""The objective that learners minimise: the loss and the penalty."""
