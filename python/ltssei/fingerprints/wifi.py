"""802.11 OFDM packets: what is left when the ideal packet and the path are taken away."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import ClassVar

import numpy as np

from ..signals.transmission import Transmission
from .demodulation import ofdm, traits
from .interface import Figure, Measurement, Quantity
from .parts.reading import UNSEEN, Reading
from .parts.series import slope_of

_EXAMPLES = 16
_LEAK_STEADINESS = 0.4  # %: a real access point's moved by this much from capture to capture
_SPAN = 7  # symbols in each of the three stretches whose gains show the key-up
_SPANS = [slice(2 + n * _SPAN, 2 + (n + 1) * _SPAN) for n in range(3)]
_SPAN_TIME = _SPAN * 4e-6
_KEY_UP = [
    Quantity("carrier's settling", "Hz", "settling", 30.0),
    Quantity("droop", "%", "droop", 0.1),
]


def _key_up(phases: list[float], gains: list[complex], variance: float) -> list[Reading]:
    """Over a fixed time after the preamble, so that the packet's length does not matter."""
    if len(gains) < _SPANS[-1].stop:
        return [UNSEEN] * len(_KEY_UP)
    first, second, third = (sum(phases[span]) for span in _SPANS)
    early, _, late = (sum(map(abs, gains[span])) for span in _SPANS)
    hertz = 1 / (2 * np.pi * _SPAN * _SPAN_TIME)
    return [
        ((first - 2 * second + third) * hertz, 6 * _SPAN * variance * hertz**2),
        (100 * (1 - late / early), 2e4 * variance / _SPAN),
    ]


@dataclass(frozen=True)
class Wifi:
    """The standard fixes the signal, so there is nothing to design."""

    name: ClassVar[str] = "wifi"

    @classmethod
    def design(cls, examples: Sequence[Transmission]) -> "Wifi | None":
        tried = examples[:: -(-len(examples) // _EXAMPLES) or 1]
        locked = sum(ofdm.demodulate(one) is not None for one in tried)
        return cls() if 2 * locked > len(tried) else None

    def __str__(self) -> str:
        return "802.11 OFDM packets"

    @property
    def quantities(self) -> list[Quantity]:
        return [*traits.quantities(1, _LEAK_STEADINESS), *_KEY_UP]

    def measure(self, transmission: Transmission) -> Measurement | None:
        packet = ofdm.demodulate(transmission)
        if packet is None:
            return None
        fit = packet.impairments
        gains, variance = fit.gains, fit.gain_variance
        phases = [0.0, *accumulate(cmath.phase(b * a.conjugate()) for a, b in pairwise(gains))]
        hertz, uncertainty = slope_of(2 * np.pi * packet.times, np.array(phases), variance)
        found = [
            (transmission.offset + packet.carrier + hertz, uncertainty),
            *traits.readings(fit, 1, packet.clock, 52 * len(phases), 0.0, transmission.clipped),
            *_key_up(phases, gains, variance),
        ]
        # The standard ties the symbol clock to the carrier, so it is shown and never weighed.
        found[1] = found[1][0], math.inf
        return Measurement(*np.array(found).T)

    def describe(self, values: Sequence[float]) -> list[Figure]:
        """One value for each of `quantities`, in dBc, degrees and ppm."""
        return traits.describe(self.quantities, values, ofdm.gaussian_curves())
