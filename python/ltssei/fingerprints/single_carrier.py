"""PSK and QAM, continuous or in bursts: what is left without the symbols and the path."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar

import numpy as np

from ..recordings.recording import hertz
from ..signals.transmission import Transmission
from .demodulation import linear, traits
from .demodulation.constellations import CONSTELLATIONS
from .demodulation.impairments import BlockFit, amplifier_curves, path_basis
from .demodulation.spectra import power_of
from .interface import Figure, Measurement, Quantity
from .parts.series import slope_of

_EXAMPLES = 8
_DESIGN_SAMPLES = 2**15
_DESIGN_SYMBOLS = 2000
# The leak parts from the receiver's DC once their carriers differ by a cycle in the piece. This
# many symbols allow for 60 ppm of the symbol rate, and bring 15 dB of SNR down to -57 dBc.
WANTED_SYMBOLS = 16_384
_SAME_RATE = 0.02
_PULSE_FLOOR = 0.1  # of its peak: further out, the receiver's filter shapes the signal as much


@lru_cache(16)
def _block_fit(size: int, reach: int, curves: tuple[float, ...]) -> BlockFit:
    """For echoes within a few symbols, either side of the one that the equaliser chose."""
    basis = path_basis(np.arange(-reach, reach + 1) / size, 1.5, 2, 28)
    return BlockFit(size, reach, basis, curves)


def _search(transmission: Transmission) -> linear.Locked | None:
    """Any symbol rate and any constellation."""
    stretch = linear.stretch_of(transmission, _DESIGN_SAMPLES)
    if stretch and stretch.band.width > 0:
        most = round(_DESIGN_SYMBOLS / stretch.band.width)
        stretch = linear.stretch_of(transmission, min(most, 16 * _DESIGN_SAMPLES))
    if not stretch:
        return None
    tries = (
        linear.lock(stretch, rate, list(CONSTELLATIONS)) for rate in stretch.band.symbol_rates()
    )
    return min(filter(None, tries), key=lambda one: one.scatter, default=None)


@dataclass(frozen=True)
class SingleCarrier:
    name: ClassVar[str] = "single carrier"
    constellation: str
    symbol_rate: float  # Bd
    pulse: Sequence[float]  # its amplitude spectrum, from 0 Hz to the symbol rate
    curves: Sequence[float]  # the amplifier's two, for this pulse and constellation
    carrier: float  # Hz that the symbol clock is counted against; 0 if the tuning is not known

    @classmethod
    def design(cls, examples: Sequence[Transmission]) -> "SingleCarrier | None":
        tried = examples[:: -(-len(examples) // _EXAMPLES) or 1]
        found: list[tuple[float, linear.Locked]] = []
        for count, example in enumerate(tried):
            if 2 * (count - len(found)) >= len(tried):
                return None
            if locked := _search(example):
                found.append((locked.rate * example.rate, locked))
        if not found:
            return None
        [(name, _)] = Counter(one.constellation for _, one in found).most_common(1)
        rate = sorted(baud for baud, _ in found)[len(found) // 2]
        alike = [
            one
            for baud, one in found
            if one.constellation == name and abs(baud / rate - 1) < _SAME_RATE
        ]
        if 2 * len(alike) <= len(tried):
            return None
        pulse = linear.shared_pulse(alike)
        waves = np.concatenate([linear.ideal(one.symbols, pulse) for one in alike])
        curves = amplifier_curves(power_of(waves).astype(float))
        # Symbol rates are round numbers, and the clock's error is counted from one.
        nominal = float(f"{rate:.4g}")
        carrier = float(np.nan_to_num(np.median([t.frequency + t.offset for t in tried])))
        return cls(name, nominal, tuple(pulse.tolist()), curves, carrier)

    def __str__(self) -> str:
        return f"{self.constellation} at {hertz(self.symbol_rate, 'Bd')}"

    @property
    def quantities(self) -> list[Quantity]:
        return traits.quantities(CONSTELLATIONS[self.constellation].symmetry)

    def measure(self, transmission: Transmission) -> Measurement | None:
        t, rate = transmission, self.symbol_rate / transmission.rate
        stretch = linear.stretch_of(t, round(2 * WANTED_SYMBOLS / rate))
        if not (stretch and (locked := linear.lock(stretch, rate, [self.constellation]))):
            return None
        symbols, pulse = len(locked.symbols), np.array(self.pulse)
        size = 256 if symbols > 1000 else 64
        edge = np.flatnonzero(pulse > _PULSE_FLOOR)[-1] / (len(pulse) - 1)
        reach = int(min(edge, 0.9) * size / 2)
        received, spur, wave = linear.rebuilt(locked, pulse)
        fit = _block_fit(size, reach, tuple(self.curves))(received, spur, wave, stretch.dc_variance)
        times = np.arange(2 * symbols) / (2 * locked.rate * t.rate)
        jitter = fit.gain_variance * size / (2 * np.pi) ** 2
        offset, variance = slope_of(times, locked.cycles, jitter)
        # A wrong decision hides what caused it.
        wrong = 4 * math.erfc(1 / (locked.scatter * 2**0.5 + 1e-9))
        symmetry = CONSTELLATIONS[self.constellation].symmetry
        # The receiver's crystal and a Doppler shift move carrier and clock alike.
        shared = (t.frequency + t.offset + offset) / self.carrier - 1 if self.carrier else 0.0
        clock = locked.rate / rate - 1 - shared
        found = [
            (t.offset + offset, variance),
            *traits.readings(fit, symmetry, clock, symbols, wrong, t.clipped),
        ]
        return Measurement(*np.array(found).T)

    def describe(self, values: Sequence[float]) -> list[Figure]:
        """One value for each of `quantities`, in dBc, degrees and ppm."""
        return traits.describe(self.quantities, values, self.curves)
