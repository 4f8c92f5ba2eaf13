"""What both ends of the JSON-lines protocol for bots agree on. See docs/bots.md."""

PROTOCOL = 1
MAX_LINE_BYTES = 2**20
TIME_LIMIT = 10.0
