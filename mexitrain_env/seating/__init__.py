"""Turns whatever a user passes into a player for a seat."""
