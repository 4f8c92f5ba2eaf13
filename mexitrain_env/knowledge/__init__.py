"""What one seat can know: its history replayed, a position laid out, and deals that fit."""
