"""What transmitters, paths and receivers do to a signal."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

# How far each trait of a new transmitter lies from nominal, at most.
_TOLERANCES = {
    "image": 0.05,
    "leak": 0.04,
    "ripple": 0.04,
    "knee": 0.3,
    "twist": 0.07,
    "carrier": 1e-3,
}
TRAITS = 13


def complex_noise(rng: Generator, count: int) -> np.ndarray:
    """Of unit power."""
    return rng.normal(scale=0.5**0.5, size=2 * count).view(complex)


def echoes(rng: Generator, strength: float, decay: float = 1.0) -> np.ndarray:
    return np.r_[1, strength * complex_noise(rng, 4) * decay ** np.arange(4)]


def filtered(signal: np.ndarray, taps: np.ndarray) -> np.ndarray:
    return np.convolve(signal, taps)[: len(signal)]


@dataclass(frozen=True)
class Transmitter:
    traits: np.ndarray  # in units of the tolerances
    path: np.ndarray

    def send(self, signal: np.ndarray, rng: Generator) -> np.ndarray:
        image, leak, *ripple = self.traits[:10].copy().view(complex)
        knee, twist, carrier = self.traits[10:] * [
            _TOLERANCES[name] for name in ("knee", "twist", "carrier")
        ]
        signal = signal + _TOLERANCES["image"] * image * signal.conj() + _TOLERANCES["leak"] * leak
        signal = filtered(signal, np.r_[1, _TOLERANCES["ripple"] * np.array(ripple)])
        # Rapp's amplifier, with a phase that turns with the power.
        drive = abs(signal) ** 2 / (2 * np.exp(knee)) ** 2
        signal = signal / (1 + drive**1.5) ** (1 / 3) * np.exp(4j * twist * drive / (1 + drive))
        warm_up = 4e-5 * rng.normal()
        cycles = (carrier + warm_up) * np.arange(len(signal)) + rng.random()
        jitter = np.cumsum(rng.normal(scale=3e-4, size=len(signal)))
        return filtered(signal * np.exp(2j * np.pi * (cycles + jitter)), self.path)


@dataclass(frozen=True)
class Receiver:
    path: np.ndarray
    carrier: float
    image: complex
    snr_db: float

    @classmethod
    def unlike_the_first(cls, rng: Generator, amount: float, snr_db: float) -> "Receiver":
        carrier, *image = amount * rng.uniform(-1, 1, 3)
        return cls(echoes(rng, 0.35 * amount, 0.7), 3e-3 * carrier, 0.03 * complex(*image), snr_db)

    def hear(self, signal: np.ndarray, keyed: np.ndarray, rng: Generator) -> np.ndarray:
        signal = filtered(signal, self.path) * np.exp(
            2j * np.pi * self.carrier * np.arange(len(signal))
        )
        signal = signal / signal.std() * keyed + complex_noise(rng, len(signal)) * 10 ** (
            -self.snr_db / 20
        )
        return (rng.uniform(0.06, 0.14) * (signal + self.image * signal.conj())).astype(
            np.complex64
        )
