"""What learners minimise: the loss and the penalty."""
