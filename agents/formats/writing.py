"""Writing files so that none is destroyed, and a crash or a full disk never leaves half of one."""

import contextlib
import itertools
import os
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from mexitrain_env import InputError
from mexitrain_env.inputs.files import PathLike, user_path

from .text import warn

_URL = re.compile(r"[a-z][a-z0-9+.-]+:[/\\]", re.IGNORECASE)  # one letter is a drive


def output_folder(out: PathLike) -> Path:
    """A folder to make or write in. `s3://bucket` would otherwise make one called `s3:`."""
    if _URL.match(str(folder := user_path(out))):
        raise InputError(
            f"out must be a folder on this machine, not the address {os.fspath(out)}; "
            "write to a folder and then copy it, or mount the bucket"
        )
    return folder


def check_outputs(
    outputs: Iterable[PathLike | None], overwrite: bool | None = None, *inputs: PathLike | None
) -> None:
    """Refuse now what could not be written later. `overwrite` is None if there is no such flag."""
    taken = [_followed(path) for path in inputs if path]
    for output in (output for output in outputs if output is not None):
        path = _followed(output)
        exists = os.path.lexists(path)
        if any(same_file(path, other) for other in taken):
            raise InputError(f"{output} is named twice; give each file a name of its own")
        usable = os.path.isdir(path.parent) and os.access(path.parent, os.W_OK)
        if not usable or (exists and not os.path.isfile(path)):
            raise InputError(
                f"cannot write {output}: name a file in a folder that exists and is writable"
            )
        if exists and not overwrite:
            remedy = "remove it" if overwrite is None else "add --overwrite"
            raise InputError(f"{output} exists already; choose another name, or {remedy}")
        taken.append(path)


def write_output(path: PathLike, data: bytes, overwrite: bool = False) -> Path:
    """Write a result whose name has passed `check_outputs`, and return where it went.

    A file that has taken the name since then is kept: the result goes beside it, with a warning.
    """
    if overwrite:
        write_atomically(path, data)
        return user_path(path)
    written = write_new(itertools.chain([user_path(path)], numbered(path)), data)
    if written != user_path(path):
        warn(f"{path} was made by something else meanwhile, so this is saved as {written}")
    return written


def write_new(paths: Iterable[Path], data: bytes) -> Path:
    """Write to the first of `paths` that is free, and return it."""
    for path in paths:
        if not os.path.exists(path):
            with contextlib.suppress(FileExistsError), _staged(path, data) as target:
                target.touch(exist_ok=False)
                return path
    raise FileExistsError(f"{path} exists already")


def numbered(path: PathLike) -> Iterator[Path]:
    """`name-1.ext`, `name-2.ext` and so on."""
    plain = user_path(path)
    return (plain.with_stem(f"{plain.stem}-{number}") for number in itertools.count(1))


def write_atomically(path: PathLike, data: bytes) -> None:
    """Afterwards `path`, or the file that it links to, holds either `data` or what it held."""
    with _staged(path, data):
        pass


@contextlib.contextmanager
def _staged(path: PathLike, data: bytes) -> Iterator[Path]:
    """Put `data` on the disk, yield the file that it is for, and then move it there."""
    target = _followed(path)
    partial = target.with_name(f".{secrets.token_hex(6)}.partial")
    try:
        with partial.open("xb") as file:
            with contextlib.suppress(OSError):  # a private file stays private
                shutil.copymode(target, partial)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        yield target
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(user_path(path))) from None
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def _followed(path: PathLike) -> Path:
    return Path(os.path.realpath(user_path(path)))


def same_file(first: Path, second: Path) -> bool:
    try:
        return first.samefile(second)
    except OSError:
        return first == second
