"""Makes a bot import the modules that lie beside it, whatever else has their names.

Python keeps one module of each name. A bot that imports its `helper` as it loads holds on to it,
so the name can pass to another bot's. One that imports it later, in a function, must keep the name.
"""

import ast
import contextlib
import dataclasses
import functools
import hashlib
import importlib
import sys
from collections.abc import Iterable, Iterator
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

from mexitrain_env import InputError

_OURS = ("mexitrain_env", "mexitrain_agents")


@dataclasses.dataclass(frozen=True)
class Claim:
    """Where the top-level module of some name is to come from."""

    home: Path  # the bot's folder
    inner: Path = Path()  # the module's folder within it
    lasting: bool = False


CLAIMS: dict[str, Claim] = {}
_IMPORTED: dict[Path, bytes] = {}  # the bots' files, as they were then


def code_version() -> str:
    """Differs between two processes if a bot's files were edited between their starts."""
    return hashlib.sha256(b"\0".join(_IMPORTED.values())).hexdigest()


def is_unedited() -> bool:
    return all(not file.exists() or file.read_bytes() == code for file, code in _IMPORTED.items())


class Neighbours:
    """The modules in `folder` that a bot imports, directly or through each other."""

    def __init__(self, folder: Path, start: Path | str) -> None:
        """`start` is the bot's file, or the name of its module."""
        self._folder = folder
        self._claims: dict[str, Claim] = {}
        self._followed: set[tuple[str, bool]] = set()
        self.sources: dict[Path, bytes] = {}
        importlib.invalidate_caches()
        if isinstance(start, Path):
            self._read(start, "", False)
        else:
            self._follow(start, False, None)

    def _read(self, file: Path, package: str, late: bool) -> None:
        with contextlib.suppress(OSError, SyntaxError, ValueError):  # importing it will say why
            self.sources[file] = file.read_bytes()
            for name, in_function in _imports_of(self.sources[file], package):
                self._follow(name, late or in_function, file)

    def _follow(self, name: str, late: bool, importer: Path | None) -> None:
        parts = name.split(".")
        for depth in range(1, len(parts) + 1):
            spec = _find(parts[depth - 1], self._folder.joinpath(*parts[: depth - 1]))
            if not spec or parts[0] in _OURS:
                return
            is_package = spec.submodule_search_locations is not None
            if spec.origin == str(importer) and not is_package:
                return  # a bot called random.py that imports `random` does not mean itself
            if spec.origin and (spec.origin, late) not in self._followed:
                self._followed.add((spec.origin, late))
                if late or parts[0] not in self._claims:
                    self._claims[parts[0]] = Claim(self._folder, lasting=late)
                package = parts[: depth if is_package else depth - 1]
                self._read(Path(spec.origin), ".".join(package), late)

    @contextlib.contextmanager
    def first(self) -> Iterator[None]:
        """Import the bot within this. After an edit, its neighbours are read afresh."""
        folder = self._folder
        # These too, in case it imports them by `importlib`, or after a change to `sys.path`.
        twins = {
            name: Claim(folder, claim.inner)
            for name, claim in CLAIMS.items()
            if not claim.lasting and _find(name, folder / claim.inner)
        }
        wanted = {name: _granted(name, claim) for name, claim in (twins | self._claims).items()}
        edited = any(_IMPORTED.get(file, code) != code for file, code in self.sources.items())
        _IMPORTED.update(self.sources)
        for name in wanted:
            if name in CLAIMS and (edited or CLAIMS[name].home != folder):
                for loaded in [each for each in sys.modules if each.partition(".")[0] == name]:
                    del sys.modules[loaded]
        _claim(wanted)
        modules, places = set(sys.modules), set(sys.path)
        sys.path.insert(0, str(folder))
        try:
            yield
        finally:
            own = {folder, *(Path(place).resolve() for place in set(sys.path) - places)}
            for name in sys.modules.keys() - modules - CLAIMS.keys():
                place = None if "." in name else _place_of(name)
                if place and place in own and place.is_relative_to(folder):
                    _claim({name: Claim(folder, place.relative_to(folder))})
            # Last from now on, so that its other files hide no module from the program.
            with contextlib.suppress(ValueError):
                sys.path.remove(str(folder))
            if str(folder) not in sys.path:
                sys.path.append(str(folder))


def _granted(name: str, claim: Claim) -> Claim:
    """The claim as it will stand, unless something else must keep the name."""
    held = CLAIMS.get(name)
    if not (held.lasting if held else name in sys.modules):
        return claim
    place = held.home / held.inner if held else _place_of(name)
    if place != claim.home / claim.inner:
        raise InputError(
            f"it imports its own {name!r}, but this process needs that name for the module in "
            f"{place or 'Python itself'}, and can hold only one; rename one of them"
        )
    return dataclasses.replace(claim, lasting=True)


def _place_of(name: str) -> Path | None:
    """The folder from which this top-level module was imported."""
    spec = getattr(sys.modules[name], "__spec__", None)
    if not (spec and (spec.has_location or spec.submodule_search_locations)):
        return None
    return Path(next(iter(spec.submodule_search_locations or [spec.origin]))).parent.resolve()


def _find(name: str, folder: Path) -> ModuleSpec | None:
    spec = PathFinder.find_spec(name, [str(folder)])
    if spec and spec.origin is None:  # a bare folder, which would take in its namesakes
        spec.submodule_search_locations = [str(folder / name)]
    return spec


@functools.lru_cache(maxsize=1024)  # an environment loads a bot for each seat of each game
def _imports_of(source: bytes, package: str) -> list[tuple[str, bool]]:
    return list(_imports(ast.parse(source), package))


def _imports(tree: ast.AST, package: str, late: bool = False) -> Iterable[tuple[str, bool]]:
    """The modules that this code may import, each with whether that is inside a function."""
    for node in ast.iter_child_nodes(tree):
        if isinstance(node, ast.Import):
            yield from ((alias.name, late) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parents = package.rsplit(".", node.level - 1)[:1] if node.level else []
            module = ".".join([*parents, *filter(None, [node.module])])
            yield from ((f"{module}.{alias.name}", late) for alias in node.names)
        elif isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'":
            continue
        elif not isinstance(node, ast.expr):
            yield from _imports(node, package, late or isinstance(node, ast.FunctionDef))


class _ClaimFinder:
    @staticmethod
    def find_spec(name: str, *_: object) -> ModuleSpec | None:
        claim = CLAIMS.get(name)
        return _find(name, claim.home / claim.inner) if claim else None


def adopt_claims(claims: dict[str, Claim]) -> None:
    """Take on another process's, so that the bots which it sends find their modules here."""
    _claim({name: Claim(claim.home, claim.inner) for name, claim in claims.items()})


def _claim(claims: dict[str, Claim]) -> None:
    CLAIMS.update(claims)
    if claims and _ClaimFinder not in sys.meta_path:
        sys.meta_path.insert(0, _ClaimFinder)
