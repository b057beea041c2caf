"""Reading files within a limit, and writing them atomically."""

import os
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from relumax.core.errors import InputError, first_line

PathLike = str | os.PathLike[str]


def extension(path: Path, known: Collection[str], verb: str) -> str:
    """The path's extension in lower case, which must be one of `known`."""
    suffix = path.suffix.lower()
    if suffix not in known:
        what = f"a '{suffix}' file" if suffix else "a file without an extension"
        raise InputError(f"{path}: cannot {verb} {what}.\nUse one of {', '.join(known)}.")
    return suffix


def checked_size(path: Path, limit: int) -> int:
    """The size of a regular file that holds something, and at most `limit` bytes."""
    if not os.path.isfile(path):
        cause = "not a regular file" if os.path.exists(path) else "no such file"
        raise InputError(f"{path}: {cause}. Check the path.")
    size = path.stat().st_size
    if size == 0:
        raise InputError(f"{path}: the file is empty. Write or copy it again.")
    if size > limit:
        raise InputError(f"{path}: {size:,} bytes is over the limit of {limit:,} for such a file.")
    return size


def read_text(path: Path, limit: int) -> str:
    checked_size(path, limit)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text. Save it again as UTF-8.") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check its permissions.") from None


@contextmanager
def reading(path: Path, what: str) -> Iterator[None]:
    """Name the file in errors, and turn those of a malformed structure into one message."""
    try:
        yield
    except InputError as error:
        if not str(error).startswith(f"{path}: "):
            error.args = (f"{path}: {error}",)
        raise
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else first_line(error)
        raise InputError(f"{path}: not {what} ({cause}).\nMend it, or write it again.") from None


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Yield a scratch twin of `path`; on success, move it and any files beside it into place.

    A failure or Ctrl-C inside the block leaves the target folder as it was. A symbolic link stays,
    and its target is replaced.
    """
    try:
        folder = _followed(path).parent
        with tempfile.TemporaryDirectory(prefix=".relumax-", dir=folder) as scratch:
            yield Path(scratch, path.name)
            # The file itself goes last, so that it never appears without its companions.
            written = sorted(Path(scratch).iterdir(), key=lambda file: file.name == path.name)
            for file in written:
                _check_replaceable(path.with_name(file.name))
            for file in written:
                _move(file, _followed(path.with_name(file.name)))
    except OSError as error:
        raise InputError(
            f"cannot write {path}: {error.strerror}.\nChoose a path in a folder you can write to."
        ) from None


def _move(file: Path, target: Path) -> None:
    if target.parent != file.parent.parent:  # a link may lead to another disk
        with staged(target) as twin:
            shutil.move(file, twin)
        return
    if target.exists():
        shutil.copymode(target, file)
    os.replace(file, target)


def _followed(path: PathLike) -> Path:
    """Without symbolic links, even if it does not exist yet."""
    return Path(os.path.realpath(path))


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[PathLike] = ()) -> None:
    """Before a command works: each of its outputs must be writable, and be neither one of its
    inputs nor another output, under any name.

    `inputs` is gone through only if some output exists, so it may be a costly generator.
    """
    written: dict[object, Path] = {}
    for path in filter(None, outputs):
        with staged(path):
            _check_replaceable(path)
        if other := written.get(_file_of(path)):
            name = _both_names(path, other)
            raise InputError(f"{name} would be written twice.\nGive each output a name of its own.")
        written[_file_of(path)] = path
    for source in inputs if any(map(os.path.exists, written.values())) else ():
        if os.path.exists(source) and (other := written.get(_file_of(source))):
            name = _both_names(other, source)
            raise InputError(f"writing {name} would replace an input.\nChoose another name.")


def _file_of(path: PathLike) -> object:
    """The same for all names of one file."""
    return (os.stat(path).st_dev, os.stat(path).st_ino) if os.path.exists(path) else _followed(path)


def _both_names(path: Path, other: PathLike) -> str:
    is_alias = os.path.abspath(path) != os.path.abspath(other)
    return f"{path}, which is also {other}," if is_alias else str(path)


def _check_replaceable(path: Path) -> None:
    # A circle of links is there, but is no file.
    is_there = os.path.lexists(_followed(path))
    if is_there and not (os.path.isfile(path) and os.access(path, os.W_OK)):
        raise InputError(f"cannot write {path}: it is not a writable file. Choose another name.")


def write_text(path: Path, text: str) -> None:
    with staged(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")
