"""A `cmd:` bot that needs nothing but Python."""

import json
import sys

for line in sys.stdin:
    moves = json.loads(line).get("view", {}).get("legal_moves", [None])
    print(json.dumps({"protocol": 1, "ok": True, "move": moves[-1]}), flush=True)
