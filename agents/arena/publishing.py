"""Keeps the layout of the organiser's machine out of what a tournament publishes."""

import json
import os
import re
from pathlib import Path

_ABSOLUTE = re.compile(r"""(?<![\w.…/\\~<)])(?:~|[A-Za-z]:)?(?:[/\\][^/\\\s'"(),:]+){2,}""")


def without_folders(text: str) -> str:
    """A path under the current folder becomes relative, and any other keeps only its end."""
    for folder, short in (Path.cwd(), ""), (Path(os.path.expanduser("~")), "~/"):
        if folder.parent != folder:
            text = re.sub(rf"(?<![\w.]){re.escape(f'{folder}{os.sep}')}", short, text)
    return _ABSOLUTE.sub(lambda path: "/".join(["…", *re.split(r"[/\\]", path[0])[-2:]]), text)


def public_record(line: str) -> str:
    record = json.loads(line)
    record["players"] = [without_folders(name) for name in record["players"]]
    fault = record["notes"]["fault"]
    fault["reason"] = without_folders(fault["reason"])
    return json.dumps(record, separators=(",", ":")) + "\n"
