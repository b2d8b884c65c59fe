"""Messages and progress bars, both on stderr."""

import logging
import sys
from collections.abc import Iterator, Sequence
from typing import TypeVar

log = logging.getLogger("ltssei")
Item = TypeVar("Item")
_bar_is_up = False


def track(items: Sequence[Item], description: str) -> Iterator[Item]:
    """Yields the items under a bar with the time left. Only the outermost loop gets one."""
    global _bar_is_up
    if _bar_is_up or not (sys.stderr.isatty() and log.isEnabledFor(logging.INFO)):
        yield from items
        return
    from rich import console, markup, progress

    _bar_is_up = True
    try:
        with progress.Progress(
            console=console.Console(stderr=True), transient=True, redirect_stdout=False
        ) as bar:
            yield from bar.track(items, description=markup.escape(description))
    finally:
        _bar_is_up = False
