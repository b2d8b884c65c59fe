"""The collector's store: a folder of small SigMF recordings that never change once written.

Each file draws a random priority, and the lowest priorities that fit the budget are kept. That is
a fair sample of everything ever offered, over any number of restarts.
"""

import heapq
import json
import math
import random
import secrets
import time
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ..errors import InputError, blaming
from ..files import write_atomically
from .discovery import STORE_FILE, is_unfinished
from .recording import format_time
from .sigmf_files import DATA, META, STORE_VERSION, read_meta, sigmf_meta

_FILES_IN_BUDGET, _LARGEST_FILE = 128, 16 << 20
_CAPTURE_BYTES, _HEADER_BYTES = 400, 700  # upper bounds on the metadata
_ABANDONED_AFTER = 600  # seconds


def _priority(meta_path: Path) -> float | None:
    """None unless a collector wrote the file and nobody has labelled it since."""
    try:
        fields = read_meta(meta_path)["global"]
        return float(fields["ltssei:priority"]) if fields["ltssei:name"] == meta_path.stem else None
    except (InputError, KeyError, TypeError, ValueError):
        return None


class Store:
    def __init__(
        self,
        folder: Path,
        window: int,
        real: bool,
        budget: int,
        sample_rate: float | None,
        label: str = "",
    ) -> None:
        self.folder, self.window, self.real = folder, window, real
        self.budget, self.sample_rate, self.label = budget, sample_rate, label
        self._window_bytes = window * (4 if real else 8)
        if not budget >= 4 * (self._window_bytes + _CAPTURE_BYTES + _HEADER_BYTES):
            raise InputError(
                f"{folder}: a budget of {budget} bytes holds too few windows; raise it"
            )
        file_bytes = min(budget // _FILES_IN_BUDGET, _LARGEST_FILE)
        self._windows_per_file = max(
            file_bytes // self._window_bytes, min(16, budget // self._window_bytes // 8), 1
        )
        self._session, self._files_begun = secrets.token_hex(4), 0
        self._random = random.Random()
        self._kept: list[tuple[float, str, int]] = []  # a heap, by negated priority
        self.used = 0
        self._file: BinaryIO | None = None
        self._info: list[np.ndarray] = []
        self._room = 0
        with blaming(folder, "cannot hold a store"):
            folder.mkdir(parents=True, exist_ok=True)
            self._take_stock()

    def _take_stock(self) -> None:
        """Labelled windows cost effort, so a labelled store's budget covers only its own run."""
        for path in list(self.folder.iterdir()):
            ours = STORE_FILE.fullmatch(path.name.lstrip(".").partition(".")[0])
            if ours and path.suffix == ".part":
                if time.time() - path.stat().st_mtime > _ABANDONED_AFTER:
                    path.unlink()
            elif ours and path.suffix == META and not self.label:
                priority = None if is_unfinished(path) else _priority(path)
                if priority is not None:
                    self._count(priority, path)

    def _count(self, priority: float, meta_path: Path) -> None:
        size = meta_path.stat().st_size + meta_path.with_suffix(DATA).stat().st_size
        heapq.heappush(self._kept, (-priority, meta_path.stem, size))
        self.used += size

    def add(self, windows: np.ndarray, info: np.ndarray) -> None:
        while len(info):
            if not self._room:
                self._begin_file()
            count = min(self._room, len(info))
            if self._file:
                self._file.write(windows[:count].data)
                self._info.append(info[:count].copy())
            self._room -= count
            windows, info = windows[count:], info[count:]
            if not self._room:
                self.flush()

    def _begin_file(self) -> None:
        self._room, self._drawn = self._windows_per_file, self._random.random()
        largest = self._room * (self._window_bytes + _CAPTURE_BYTES) + _HEADER_BYTES
        if self._kept and self.used + largest > self.budget and self._drawn > -self._kept[0][0]:
            return  # it would be the first to go, so it is never written
        self._files_begun += 1
        stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        self._name = f"ltssei-{stamp}-{self._session}-{self._files_begun:06}"
        self._file = (self.folder / f".{self._name}.part").open("xb")

    def flush(self) -> None:
        """Makes what has been added readable. If it fails, the file in hand is dropped."""
        file, parts = self._file, self._info
        self._file, self._info, self._room = None, [], 0
        if file is None:
            return
        meta_path = self.folder / f"{self._name}{META}"
        try:
            file.close()
            if not parts:
                return
            write_atomically(
                meta_path, json.dumps(self._meta(np.concatenate(parts))), durable=False
            )
            Path(file.name).rename(meta_path.with_suffix(DATA))
        finally:
            Path(file.name).unlink(missing_ok=True)
        self._count(self._drawn, meta_path)
        while self.used > self.budget:
            _, name, size = heapq.heappop(self._kept)
            self.used -= size
            if self.label or _priority(self.folder / f"{name}{META}") is not None:
                for suffix in (DATA, META):
                    (self.folder / f"{name}{suffix}").unlink(missing_ok=True)

    def _meta(self, info: np.ndarray) -> dict:
        follows = (np.diff(info["burst"]) == 0) & (
            np.diff(info["sample_start"]) == info["sample_count"][:-1]
        )
        captures = []
        for row in np.flatnonzero(np.r_[True, ~follows]).tolist():
            start, count, source, burst, _, seconds, frequency, *_ = info[row].tolist()
            captures.append(
                {
                    "core:sample_start": row * self.window,
                    "core:global_index": start * self.window // count,
                    "core:datetime": format_time(seconds),
                    "core:frequency": frequency if math.isfinite(frequency) else None,
                    "ltssei:burst": f"{self._session}.{source}-{burst}",
                }
            )
        whole = {"core:sample_start": 0, "core:sample_count": len(info) * self.window}
        rate = self.sample_rate or float(
            info["sample_rate"][0] * self.window / info["sample_count"][0]
        )
        return sigmf_meta(
            "rf32_le" if self.real else "cf32_le",
            rate if math.isfinite(rate) else None,
            captures,
            [whole | {"core:label": self.label}] if self.label else [],
            version=STORE_VERSION,
            window=self.window,
            name=self._name,
            priority=None if self.label else self._drawn,
        )
