"""The sink that keeps windows to adapt to."""

import contextlib
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pmt

from ..dsp import WINDOW_INFO
from ..errors import InputError
from ..progress import log
from ..recordings.recording import stream_dtype
from ..recordings.store import Store
from .guard import GuardedBlock
from .messages import from_message

_ENABLE = pmt.intern("enable")
_FLUSH_SECONDS, _RETRY_SECONDS = 0.7, 5.0
_YEAR_2000 = 946684800  # an earlier time is a radio's count from power-on, and no date


class collector(GuardedBlock):
    """Writes the slicer's windows, before normalising, to a folder of SigMF recordings.

    `sample_rate` is the windows' own, and `frequency_offset` their channel's, in Hz.
    """

    def __init__(
        self,
        folder: str | Path,
        window: int = 4000,
        real: bool = False,
        label: str = "",
        budget_mb: float = 1000,
        enabled: bool = True,
        sample_rate: float = 0,
        frequency_offset: float = 0,
    ) -> None:
        if not str(folder):
            raise InputError("the collector needs a folder")
        store = Store(Path(folder), window, real, int(budget_mb * 1e6), sample_rate or None, label)
        super().__init__(
            "collector", [(stream_dtype(real), window), (np.uint8, WINDOW_INFO.itemsize)], None
        )
        self.store, self.enabled, self.frequency_offset = store, enabled, frequency_offset
        self.disk_error: str | None = None
        self._lock, self._stopped = threading.Lock(), threading.Event()
        self._resume_at = 0.0
        self.message_port_register_in(_ENABLE)
        self.set_msg_handler(_ENABLE, self.on_enable_message)

    def set_enabled(self, enabled: bool) -> None:
        self.enabled = bool(enabled)

    def on_enable_message(self, message: Any) -> None:
        with contextlib.suppress(ValueError, TypeError):
            self.set_enabled(from_message(message))

    def start(self) -> bool:
        self._stopped = threading.Event()
        threading.Thread(target=self._flush_regularly, args=[self._stopped], daemon=True).start()
        return True

    def stop(self) -> bool:
        self._stopped.set()
        self._write(self.store.flush)
        return True

    def _flush_regularly(self, stopped: threading.Event) -> None:
        """On a timer, since work() is not called while the band is quiet."""
        while not stopped.wait(_FLUSH_SECONDS):
            self._write(self.store.flush)

    def _write(self, action: Callable[[], None]) -> None:
        """A full disk pauses collecting, and nothing else."""
        with self._lock:
            try:
                action()
            except (OSError, InputError) as error:
                with contextlib.suppress(OSError, InputError):
                    self.store.flush()
                cause = getattr(error.__cause__ or error, "strerror", None) or str(error)
                if cause != self.disk_error:
                    log.error(
                        "%s: cannot be written to: %s. What is there is intact, and collecting "
                        "resumes when it can.",
                        self.store.folder,
                        cause,
                    )
                self.disk_error, self._resume_at = cause, time.monotonic() + _RETRY_SECONDS

    def process(self, inputs: list, outputs: list) -> int:
        if self.enabled and time.monotonic() >= self._resume_at:
            info = inputs[1].view(WINDOW_INFO)[:, 0].copy()
            info["time"][~(info["time"] > _YEAR_2000)] = time.time()
            info["frequency"] += self.frequency_offset
            self._write(lambda: self.store.add(inputs[0], info))
        return len(inputs[1])
