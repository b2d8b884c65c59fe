"""The two C++ blocks."""

from typing import Any

from ..dsp import Slicing
from ..installation import load

_blocks = load("_blocks")
normalizer = _blocks.normalizer


def slicer(
    window: int | Slicing = 4000, step: int = 0, sample_rate: float = 0, **settings: Any
) -> Any:
    """Cuts a stream into windows (output 0), each with a 64-byte record (output 1).

    `step` 0 means `window`. The other settings are those of `dsp.Slicing`.
    """
    slicing = window if isinstance(window, Slicing) else Slicing(window, step or window, **settings)
    return _blocks.slicer(slicing.native(), sample_rate)
