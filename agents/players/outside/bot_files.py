"""The parent of bots' files. Each is a module named by its path, so any process can unpickle it."""

import importlib.util
import os
import sys
import urllib.parse
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import ModuleType

from .neighbours import Neighbours

__path__: list[str] = []
_PREFIX = f"{__name__}.file:"

_LOADED: dict[Path, dict[Path, bytes]] = {}  # each bot's file and neighbours, as they were then


def import_file(path: Path) -> ModuleType:
    name = _PREFIX + urllib.parse.quote(bytes(path)).replace(".", "%2E")
    if _LOADED.get(path) != Neighbours(path.parent, path).sources:
        sys.modules.pop(name, None)
    return importlib.import_module(name)


class _FileLoader(SourceFileLoader):
    @classmethod
    def find_spec(cls, name: str, *_: object) -> ModuleSpec | None:
        if not name.startswith(_PREFIX):
            return None
        path = os.fsdecode(urllib.parse.unquote_to_bytes(name.removeprefix(_PREFIX)))
        return importlib.util.spec_from_file_location(name, path, loader=cls(name, path))

    def exec_module(self, module: ModuleType) -> None:
        path = Path(self.path)
        neighbours = Neighbours(path.parent, path)
        _LOADED[path] = neighbours.sources
        with neighbours.first():
            # From source: cached bytecode misses an edit of the same length in the same second.
            exec(self.source_to_code(path.read_bytes(), self.path), vars(module))


sys.meta_path.append(_FileLoader)
