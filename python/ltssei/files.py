"""Writing files so that a reader, or a crash, sees the old one or the new one."""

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


def prepare_output(path: Path) -> None:
    """Fails before the long work, not after it."""
    if path.is_dir():
        raise InputError(f"{path}: is a folder; name a file to write")
    with blaming(path.parent, "cannot be made a folder"):
        path.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"{path.parent}: cannot be written to; choose another folder")
