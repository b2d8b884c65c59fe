"""The one exception for problems that the user can fix."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Bad input. The message names the file, the cause and, where there is one, the fix."""


@contextmanager
def blaming(name: object, what: str, *kinds: type[BaseException]) -> Iterator[None]:
    """Turns a library's complaint about a file into an InputError that names the file."""
    try:
        yield
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{name}: {what}: {error.strerror or error}") from error
    except kinds as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"{name}: {what}: {cause}") from error
