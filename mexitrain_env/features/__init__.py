"""The numbers that describe a decision to a network. A released version never changes."""
