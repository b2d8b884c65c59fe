"""Python blocks that fail loudly. An exception that leaves work() would hang the flowgraph."""

import atexit
import os
import signal
import sys
import threading
from collections.abc import Callable
from typing import Any

from gnuradio import gr

from ..errors import InputError

WORK_DONE = -1
_unreported: list[Exception] = []
_watched = False
_alive: dict[int, object] = {}


class GuardedBlock(gr.sync_block):
    error: Exception | None = None

    def __init__(self, name: str, inputs: list | None, outputs: list | None) -> None:
        super().__init__(name, inputs, outputs)
        _alive[id(self)] = self  # a running block that has lost its last reference crashes Python

    def release(self) -> None:
        """Lets the block be freed, once its flowgraph has ended for good."""
        del _alive[id(self)]

    def process(self, inputs: list, outputs: list) -> int:
        raise NotImplementedError

    def work(self, inputs: list, outputs: list) -> int:
        try:
            return self.process(inputs, outputs)
        except Exception as error:
            self.error = error
            _unreported.append(error)
            if not _watched:
                print(f"ltssei {self.name()}: {error}", file=sys.stderr)
            return WORK_DONE

    def check(self) -> None:
        """Raises what stopped the block, if anything did. Call it after the flowgraph's wait()."""
        if self.error:
            raise self.error


def fail_at_exit() -> None:
    """Makes a program, such as one that GRC wrote, exit non-zero if one of these blocks failed."""

    def exit_now() -> None:
        if _unreported:
            sys.stdout.flush()
            os._exit(2 if isinstance(_unreported[0], InputError) else 1)

    atexit.register(exit_now)


def run_flowgraph(
    graph: Any, tick: Callable[[], bool] = lambda: True, stop_on_signal: bool = False
) -> None:
    """Runs until the end, or until `tick` returns false, and raises any block's error.

    Ctrl-C and SIGTERM stop the graph in order. With `stop_on_signal` that is a normal end.
    """
    global _watched
    finished, interrupted, earlier = threading.Event(), threading.Event(), len(_unreported)
    signals = (signal.SIGINT, signal.SIGTERM) if stop_on_signal else ()
    handlers = {number: signal.signal(number, lambda *_: interrupted.set()) for number in signals}

    def wait() -> None:
        graph.wait()
        finished.set()

    _watched = True
    graph.start()
    threading.Thread(target=wait, daemon=True).start()
    try:
        while not finished.wait(0.05) and not interrupted.is_set() and tick():
            pass
    finally:
        graph.stop()
        finished.wait(1.5)  # a driver that is stuck in a read must not keep us
        _watched = False
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if errors := _unreported[earlier:]:
        del _unreported[earlier:]
        raise errors[0]
