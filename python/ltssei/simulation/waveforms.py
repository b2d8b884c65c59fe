"""Ideal baseband signals of unit power, with random data and random symbol timing."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator


def _shaped(signal: np.ndarray, response: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    return np.fft.ifft(np.fft.fft(signal) * response(abs(np.fft.fftfreq(len(signal)))))


def _points(rng: Generator, count: int, levels: int) -> np.ndarray:
    return (2 * rng.integers(levels, size=(count, 2)) - levels + 1) @ [1, 1j]


def _qam(
    rng: Generator, count: int, levels: int, period: int = 5, excess: float = 0.3
) -> np.ndarray:
    impulses = np.zeros(count, complex)
    impulses[::period] = _points(rng, len(impulses[::period]), levels)
    return _shaped(
        impulses, lambda f: np.cos(np.pi / 2 * np.clip((f * period - 0.5) / excess + 0.5, 0, 1))
    )


def _chips(rng: Generator, count: int) -> np.ndarray:
    """Square chips through a wide filter, as navigation satellites send."""
    return _shaped(
        _points(rng, count // 6 + 1, 2).repeat(6)[:count], lambda f: 1 / (1 + (f / 0.27) ** 12)
    )


def _ofdm(rng: Generator, count: int) -> np.ndarray:
    grid = np.zeros((count // 108 + 1, 96), complex)
    used = np.r_[1:21, 76:96]
    grid[:, used] = _points(rng, len(grid) * len(used), 2).reshape(len(grid), -1)
    symbols = np.fft.ifft(grid)
    return np.concatenate([symbols[:, -12:], symbols], 1).ravel()[:count]


def _gfsk(rng: Generator, count: int) -> np.ndarray:
    bits = rng.choice([-1.0, 1.0], count // 6 + 1).repeat(6)[:count]
    return np.exp(
        1j * np.pi * 0.7 / 6 * np.cumsum(_shaped(bits, lambda f: np.exp(-((f / 0.14) ** 2))).real)
    )


def _fm(rng: Generator, count: int) -> np.ndarray:
    """Speech-like noise of 300 Hz to 3 kHz at a deviation of 2 kHz, if sampled at 48 kS/s."""
    speech = _shaped(rng.normal(size=count), lambda f: (f > 0.006) & (f < 0.062)).real
    return np.exp(2j * np.pi * 0.042 * np.cumsum(speech / speech.std()))


WAVEFORMS: dict[str, Callable[[Generator, int], np.ndarray]] = {
    "qpsk": partial(_qam, levels=2),
    "qam16": partial(_qam, levels=4),
    "chips": _chips,
    "ofdm": _ofdm,
    "gfsk": _gfsk,
    "fm": _fm,
}


def waveform(name: str, rng: Generator, count: int) -> np.ndarray:
    signal = WAVEFORMS[name](rng, -(-(count + 256) // 1024) * 1024)[rng.integers(128, 256) :][
        :count
    ]
    return signal / np.sqrt(np.mean(abs(signal) ** 2))
