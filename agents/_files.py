"""Writing files so that a crash or a full disk never leaves half of one."""

import os

from mexitrain_env._reading import PathLike, user_path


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
