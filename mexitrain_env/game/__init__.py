"""A match and a seat's view of it, as Python objects over the engine."""
