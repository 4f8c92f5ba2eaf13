"""The shipped training and rule configurations."""
