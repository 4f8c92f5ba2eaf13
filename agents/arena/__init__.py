"""Measures agents against each other on duplicate deals."""
