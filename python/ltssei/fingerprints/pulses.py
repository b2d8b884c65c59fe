"""On-off keying. Every pulse is a key-up, and their mean shows the oscillator starting."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..signals.transmission import Transmission
from .interface import CLOCKS, WARMING, Measurement, Quantity
from .parts.amplifier import FALL, MOST_CLIPPED, RISE
from .parts.channel import narrowed
from .parts.keying import shortest_seconds
from .parts.pulse_edges import FEWEST_PULSES, pulse_edges
from .parts.reading import UNSEEN, Reading, measurement, moments, readings, scaled
from .parts.rhythm import Rhythm
from .parts.series import means_around, median, modes, phase_of, sums_between
from .parts.settling import Settling

_FEWEST_SAMPLES = 3  # in a pulse
_WIDTH_IN_PULSES = 24  # the filter's width times the shortest pulse: edges take a tenth of it
_SMOOTHING = 1 / 6  # of the shortest pulse
# In lengths of the shortest pulse, from its rise. The last interval is the reference.
_FREQUENCY_BOUNDS = np.array([0.06, 0.15, 0.3, 0.5, 0.85])
_CARRIER_PLACES = np.array([0.3, 0.76])  # between which the carrier is read
_PHASE_WINDOWS = np.array([0.04, 0.08, 0.12, 0.2, 0.1, 0.26, 0.26])  # around each of all those
_AMPLITUDE_BOUNDS = np.array([0, 0.08, 0.2, 0.45, 0.85])
_FALL_BOUNDS = np.array([-0.45, -0.2, -0.06, 0, 0.06, 0.2])  # from its fall; the first is the top
_WIDTH_STEADINESS = 0.004  # of a pulse, between days: an oscillator starts later on a weak battery
_CLIPPED_WIDTH = 0.03  # of a pulse: the level moves where a clipped edge crosses
_WARMING_BY_BITS = 0.15  # of the drift: other bits keep the transmitter on for more or less time
_CLOCK_STEADINESS, _RISE_STEADINESS = 5, 0.5  # ppm and per cent, between days
_OUTLIER_MADS = 5
_NO_SHAPE = [UNSEEN] * (len(_AMPLITUDE_BOUNDS) + len(_FALL_BOUNDS) - 4)


def _by_pulse(means: np.ndarray) -> list[Reading]:
    """From (pulses, intervals) to their mean, of which a collision spoils nothing."""
    middle = len(means) // 2
    centre = np.partition(means, middle, 0)[middle]
    reach = _OUTLIER_MADS * np.partition(abs(means - centre), middle, 0)[middle]
    means = means.clip(centre - reach, centre + reach)
    return readings(means.mean(0), means.var(0) / (len(means) - 1))


def _shape(t: Transmission, rises: np.ndarray, falls: np.ndarray, pulse: float) -> list[Reading]:
    """The mean pulse's rise and fall, in per cent of its top."""

    def levels(values: np.ndarray, edges: np.ndarray, bounds: np.ndarray) -> np.ndarray:
        return sums_between(values, edges[:, None] + pulse * bounds) / np.diff(bounds)

    amplitude = abs(t.samples)
    rise = levels(amplitude, rises, _AMPLITUDE_BOUNDS)
    # The tail sinks into noise, which only its power can be rid of. Power moves twice as far.
    fall = levels(amplitude**2 - np.nan_to_num(t.noise), falls, _FALL_BOUNDS)
    return _by_pulse(np.c_[100 * rise[:, :-1] / rise[:, -1:], 50 * fall[:, 1:] / fall[:, :1]])


def _shortest_pulse(transmission: Transmission) -> float | None:
    """In seconds."""
    t = narrowed(transmission, 6 * transmission.bandwidth)
    if (edges := pulse_edges(t, 3)) is None:
        return None
    marks = np.diff(edges)[::2]
    # Spikes of noise may be many, but they are brief.
    marks = marks[marks > max(_FEWEST_SAMPLES, np.quantile(marks, 0.8) / 12)]
    common = modes(marks, 0.15, max(2, len(marks) / 8))
    return common[0] / t.rate if common else None


@dataclass(frozen=True)
class Pulses:
    name: ClassVar[str] = "pulses"
    width: float  # Hz of the channel filter
    rhythm: Rhythm
    settling: Settling

    @classmethod
    def design(cls, examples: Sequence[Transmission]) -> "Pulses | None":
        lengths = [length for t in examples if (length := _shortest_pulse(t))]
        if 2 * len(lengths) <= len(examples):
            return None
        pulse = float(np.median(lengths))
        width = max(_WIDTH_IN_PULSES / pulse, 2 * float(np.median([t.bandwidth for t in examples])))
        trains = []
        for t in examples:
            t = narrowed(t, width, True)
            if (edges := pulse_edges(t, _SMOOTHING * pulse * t.rate)) is not None:
                trains.append(edges / t.rate)
        if 2 * len(trains) <= len(examples) or not (rhythm := Rhythm.design(trains)):
            return None
        # Each interval must hold a pulse, whatever the bits.
        finest = 2 * (rhythm.marks[-1] + min(rhythm.spaces[-1], 10 * pulse))
        span = shortest_seconds([train[-1] - train[0] for train in trains])
        return cls(width, rhythm, Settling.design(finest, span))

    def __str__(self) -> str:
        return f"on-off keying with pulses of {self.rhythm.marks[0] * 1e3:.3g} ms"

    @property
    def quantities(self) -> list[Quantity]:
        pulse = self.rhythm.marks[0]
        chirp, rise = (moments(pulse * one[:-1]) for one in (_FREQUENCY_BOUNDS, _AMPLITUDE_BOUNDS))
        fall = moments(pulse * _FALL_BOUNDS[1:])
        return [
            *self.settling.quantities(WARMING),
            Quantity("pulse clock", "ppm", CLOCKS, _CLOCK_STEADINESS),
            Quantity("pulse width", "µs", "pulse width", 1e6 * _WIDTH_STEADINESS * pulse),
            *(Quantity(name, "Hz", "pulse chirp") for name in chirp),
            *(Quantity(name, "%", RISE, _RISE_STEADINESS) for name in rise),
            *(Quantity(name, "%", FALL, _RISE_STEADINESS) for name in fall),
        ]

    def measure(self, transmission: Transmission) -> Measurement | None:
        t = narrowed(transmission, self.width, True)
        pulse, hertz = self.rhythm.marks[0] * t.rate, t.rate / (2 * np.pi)
        if (edges := pulse_edges(t, _SMOOTHING * pulse)) is None:
            return None
        if not (beat := self.rhythm.measure(edges / t.rate)):
            return None
        pulse, marks = (
            min(pulse, pulse * beat.slowness[0] + beat.widening[0] * t.rate),
            np.diff(edges)[::2],
        )
        rises, falls = edges.reshape(-1, 2)[(beat.symbols[::2] >= 0) | (marks > 1.3 * pulse)].T
        if len(rises) < FEWEST_PULSES - 1 or pulse < _FEWEST_SAMPLES / 2:
            return None

        bounds = pulse * _FREQUENCY_BOUNDS
        places = np.append(bounds, pulse * _CARRIER_PLACES)
        phases = means_around(phase_of(t.samples), rises[:, None] + places, pulse * _PHASE_WINDOWS)
        slopes = np.diff(phases) / np.diff(places)
        slopes, carriers = slopes[:, : len(bounds) - 1], slopes[:, -1]
        shape, (wider, doubt) = _NO_SHAPE, beat.widening
        if t.clipped <= MOST_CLIPPED * marks.sum() / (edges[-1] - edges[0]):
            shape = _shape(t, rises, falls, pulse)
        else:
            doubt += (_CLIPPED_WIDTH * pulse / t.rate) ** 2
        drift = self._drift(carriers, rises, edges[0], t.rate)
        carrier, *warming = self.settling.read(drift, t.rate, t.offset, t.has_onset)
        by_bits = (_WARMING_BY_BITS * max([0, *(abs(value) for value, _ in warming)])) ** 2
        return measurement(
            [
                *((value, variance + by_bits) for value, variance in [carrier, *warming]),
                scaled(beat.slowness, -1e6, -1e6),
                scaled((wider, doubt), 1e6),
                *_by_pulse(hertz * (slopes[:, :-1] - slopes[:, -1:])),
                *shape,
            ]
        )

    def _drift(
        self, carriers: np.ndarray, rises: np.ndarray, first: float, rate: float
    ) -> list[Reading]:
        """The mean of the pulses' carriers in each interval of the settling."""
        scatter = 1.1 * median(np.diff(carriers) ** 2)  # the variance of one, from neighbours
        # A pulse that met another signal is held near the two beside it.
        around = np.sort([carriers[:-2], carriers[1:-1], carriers[2:]], 0)[1]
        around, reach = np.r_[around[0], around, around[-1]], _OUTLIER_MADS * scatter**0.5
        carriers = carriers.clip(around - reach, around + reach)
        interval = np.searchsorted(self.settling.positions(first, rate), rises, "right")
        size = len(self.settling.bounds) + 1
        counts = np.bincount(interval, minlength=size)[1:-1]
        counts = np.where(counts, counts, np.nan)
        return readings(np.bincount(interval, carriers, size)[1:-1] / counts, scatter / counts)
