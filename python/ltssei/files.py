"""Writing files so that a reader, or a crash, sees the old one or the new one."""

import contextlib
import io
import os
import secrets
from pathlib import Path

from .errors import InputError, blaming


def write_atomically(path: Path, content: bytes | str, durable: bool = True) -> None:
    partial = path.with_name(f".{path.name[:100]}.{secrets.token_hex(4)}.part")
    with blaming(path, "cannot be written"):
        try:
            with partial.open("xb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def append_whole(file: io.FileIO, content: bytes | memoryview) -> None:
    """Adds all of `content` or, as on a full disk, none of it."""
    content, written = memoryview(content).cast("B"), 0
    with blaming(file.name, "cannot be written"):
        try:
            while written < len(content):
                written += file.write(content[written:])
        except OSError:
            with contextlib.suppress(OSError):
                file.truncate(file.seek(-written, os.SEEK_CUR))
            raise


def prepare_output(path: Path) -> None:
    """Fails before the long work, not after it."""
    if path.is_dir():
        raise InputError(f"{path}: is a folder; name a file to write")
    with blaming(path.parent, "cannot be made a folder"):
        path.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"{path.parent}: cannot be written to; choose another folder")
