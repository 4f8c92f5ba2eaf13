"""Turns whatever a user passes into a player of a batch. Begin with `seat.py`."""
