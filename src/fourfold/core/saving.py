"""Write a file whole or not at all, and never over the input."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from fourfold.core.errors import InputError

FilePath = str | os.PathLike[str]


def require_writable(target: FilePath, *, inputs: Iterable[FilePath] = ()) -> None:
    """Refuse a target that is one of the inputs, under any name, or that cannot be a file."""
    path, sources = expanded(target), map(expanded, inputs)
    if path.is_dir():
        raise InputError(f"{path} is a folder.", remedy="Name a file to write.")
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent}.", remedy="Create it first.")
    if path.exists() and any(read.exists() and path.samefile(read) for read in sources):
        raise InputError(
            f"Writing {path} would overwrite the input.", remedy="Choose another file name."
        )


@contextmanager
def replacing(target: FilePath, *, inputs: Iterable[FilePath] = ()) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `target` once it is written."""
    require_writable(target, inputs=inputs)
    path = expanded(target).resolve()
    scratch = path.with_name(f".{secrets.token_hex(8)}{path.suffix}")
    try:
        yield scratch
        if path.exists():
            scratch.chmod(path.stat().st_mode)
        scratch.replace(path)
    except OSError as error:
        raise InputError(
            f"{target} cannot be written: {error.strerror or error}.",
            remedy="Choose another place.",
        ) from error
    finally:
        if scratch.exists():
            scratch.unlink()


def expanded(path: FilePath) -> Path:
    """With ~ as the home folder. `Path.expanduser` would raise for a name such as ~draft.csv."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
