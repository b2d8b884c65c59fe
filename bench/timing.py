"""What the speed benchmarks share."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

LTSSEI = str(Path(sys.executable).with_name("ltssei"))


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def command(*arguments: object) -> None:
    subprocess.run(
        [LTSSEI, *map(str, arguments)],
        check=True,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )


def repeated(path: Path, piece: np.ndarray, length: int) -> int:
    """Fills a file with whole copies of `piece`, and returns the length that they come to."""
    with path.open("wb") as file:
        for _ in range(length // len(piece)):
            file.write(piece.data)
        file.flush()
        os.fsync(file.fileno())  # or the kernel would be writing it out during a timing
    return length // len(piece) * len(piece)
