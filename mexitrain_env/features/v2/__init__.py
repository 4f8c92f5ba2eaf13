"""Features "v2": chances from a belief network, and the race to go out."""
