"""Users' own bots, in Python or any language: their processes and the protocol."""
