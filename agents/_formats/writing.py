"""Writing files so that a crash or a full disk never leaves half of one."""

import os
from collections.abc import Iterable

from mexitrain_env import InputError
from mexitrain_env._internal import PathLike, user_path


def write_atomically(path: PathLike, data: bytes) -> None:
    """Afterwards `path` holds either `data` or whatever it held before."""
    target = user_path(path)
    partial = target.with_name(f".{target.name}.partial")
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(target)) from None
    finally:
        if partial.exists():
            partial.unlink()


def check_outputs(
    outputs: Iterable[str | None], overwrite: bool | None = None, source: str | None = None
) -> None:
    """Refuse now what could not be written later. `overwrite` is None if there is no such flag."""
    taken = {os.path.realpath(user_path(source))} if source else set()
    for output in (output for output in outputs if output is not None):
        path = os.path.realpath(user_path(output))
        folder = os.path.dirname(path)
        if path in taken:
            raise InputError(f"{output} is named twice; give each file a name of its own")
        if os.path.isdir(path) or not (os.path.isdir(folder) and os.access(folder, os.W_OK)):
            raise InputError(
                f"cannot write {output}: name a file in a folder that exists and is writable"
            )
        if os.path.exists(path) and not overwrite:
            remedy = "remove it" if overwrite is None else "add --overwrite"
            raise InputError(f"{output} exists already; choose another name, or {remedy}")
        taken.add(path)
