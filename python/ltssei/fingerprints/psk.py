"""Bursts of BPSK and QPSK whose carrier swings at key-up, or that are too short to demodulate.

Raised to the power of its order, PSK is a bare tone. No symbol is decided.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from ..recordings.recording import hertz as spelled
from ..signals.transmission import Transmission
from .demodulation.spectra import phasor, power_of, smoothed, strongest_tone
from .interface import CLOCKS, Measurement, Quantity
from .parts.channel import narrowed
from .parts.keying import shortest_seconds
from .parts.reading import Reading, measurement, readings, scaled
from .parts.series import crossings, means_around, phase_of, robust_sigma
from .parts.settling import LONGEST_SECONDS, Settling
from .single_carrier import SingleCarrier

_WIDTH_IN_BANDWIDTHS = 2.0
_FEWEST_SYMBOLS, _FEWEST_SAMPLES = 32, 2  # in a burst, and in a symbol
# Symbols over which the tone is steady, by order. Shaped QPSK has it only at the symbols' middles.
_STEADY_SYMBOLS = {2: 1.0, 4: 8.0}
_JUDGED_SYMBOLS = 16
_LEAST_TONE = {2: 0.8, 4: 0.45}  # of the power of the signal, once its course is taken out
_DEEPEST_DIP = 0.3  # of the amplitude, over a symbol
_MOST_LEAN = 0.9  # of the power, to one side: one symbol in twenty is turned over
_FURTHEST_ASIDE = 0.08  # symbol rates from the carrier to the band's middle
_CLOCK_RANGE = 0.03  # the most that a unit's symbol rate differs from its make's
_LEAST_CLOCK = 8.0  # the clock's line over the mean power around it
_CLOCK_PARTS = 12
_CLOCK_STEADINESS = 5  # ppm
# A swing must turn the phase by so many radians in an interval, which phase noise does not.
_LEAST_SWING, _SWING_SIGMAS = 0.3, 3


class _Tone(NamedTuple):
    rise: float  # in samples from the first of `phase`
    phase: np.ndarray  # the carrier's, in radians
    jitter: float  # the variance of its mean over one sample, were its noise white
    symbols: np.ndarray  # the signal without that phase


def _coherence(tone: np.ndarray, span: int) -> float:
    return float(abs(smoothed(tone, span)).sum() / abs(tone).sum())


def _is_keyed(symbols: np.ndarray, order: int, period: float) -> bool:
    """Pulses go off, a bare carrier never turns over, and a tone of FSK lies to one side."""
    off, on = np.quantile(smoothed(abs(symbols), int(period)), [0.15, 0.85])
    lag = int(period / 4) + 1
    aside = np.angle(np.vdot(symbols[:-lag], symbols[lag:])) / (2 * np.pi * lag)
    sides = (symbols ** (order // 2)).real
    lean = abs(sides @ abs(sides)) / (sides @ sides)
    return off > _DEEPEST_DIP * on and lean < _MOST_LEAN and abs(aside) * period < _FURTHEST_ASIDE


def _tone_of(t: Transmission, order: int, period: float) -> _Tone | None:
    """`period` is a symbol's samples, to within a factor of two."""
    first = max(0, t.onset - int(4 * period))
    x = t.samples[first : min(t.end, t.onset + int(1.2 * LONGEST_SECONDS * t.rate))]
    if len(x) < _FEWEST_SYMBOLS * period or not np.isfinite(x).all():
        return None
    amplitude = smoothed(abs(x), int(period / 8))
    if not (level := np.quantile(amplitude, 0.8)) > 0:
        return None
    edges, rises = crossings(amplitude, level / 2, level / 8)
    rise = edges[0] if len(edges) and rises else 0.0
    x = x[int(rise) :] / np.float32(level)
    if len(x) < _FEWEST_SYMBOLS * period:
        return None
    squared = x * x
    tone = squared if order == 2 else squared * squared / (abs(squared) + 1e-6)
    steady = _STEADY_SYMBOLS[order] * period

    # A swing may turn the tone many times in a symbol, so its frequency is followed first.
    turns = strongest_tone(tone, 0.5) * np.arange(len(x))
    if order == 2:
        lag = int(period / 6) + 1
        calm = smoothed(tone * phasor(-turns), lag)
        steps = smoothed(calm[lag:] * calm[:-lag].conj(), int(2 * steady))
        course = np.unwrap(np.angle(steps).astype(float)) / (2 * np.pi * lag)
        course -= np.rint(np.median(course) * lag) / lag
        turns += np.cumsum(np.pad(course, (lag // 2, lag - lag // 2), "edge"))
    turns += phase_of(smoothed(tone * phasor(-turns), int(steady))) / (2 * np.pi)
    turns += np.angle(np.vdot(phasor(turns), tone)) / (2 * np.pi)

    # Judged by a course that is too slow to follow FSK.
    span = int(_JUDGED_SYMBOLS * period)
    settled = slice(len(x) // 3, None)
    slow = np.cumsum(smoothed(np.diff(turns, prepend=turns[0]), span))
    if _coherence((tone * phasor(-slow))[settled], span) < _LEAST_TONE[order]:
        return None
    symbols = x * phasor(-turns / order)
    if not _is_keyed(symbols, order, period):
        return None
    wobble = robust_sigma(np.diff(turns[settled][:: int(steady)], 2))
    radians = 2 * np.pi / order
    jitter = (radians * wobble) ** 2 * steady / 6
    return _Tone(rise % 1, radians * turns, jitter, symbols)


def _clock(symbols: np.ndarray, period: float, low: float, high: float) -> Reading | None:
    """The symbol rate between those two, all in cycles a sample, from where the signal turns."""
    lag = int(period / 3) + 1
    calm = smoothed(symbols, lag)
    turning = power_of(calm[lag:] - calm[:-lag])
    time, middle = np.arange(len(turning)), (low + high) / 2
    turning = (turning - turning.mean()) * phasor(-middle * time)
    rate = strongest_tone(turning, (high - low) / 2)
    turning *= phasor(-rate * time)
    lines = power_of(np.fft.fft(turning))
    if not lines[0] > _LEAST_CLOCK * np.r_[lines[2:12], lines[-11:-1]].mean():
        return None
    # The bits move each part's strength, and only noise its phase.
    starts = np.arange(_CLOCK_PARTS) * len(time) // _CLOCK_PARTS
    parts = np.add.reduceat(turning, starts) * np.exp(-1j * np.angle(turning.sum()))
    leverage = parts.real**2 @ (2 * np.pi * (starts - starts.mean())) ** 2
    return middle + rate, float(parts.imag @ parts.imag / (_CLOCK_PARTS - 2) / leverage)


def _symbol_rate(transmission: Transmission, order: int) -> float | None:
    """In Bd, found blindly. A swing widens the band, so the rate may be well under it."""
    if not (transmission.has_onset and transmission.bandwidth > 0):
        return None
    t = narrowed(transmission, _WIDTH_IN_BANDWIDTHS * transmission.bandwidth)
    band = min(t.bandwidth / t.rate, 1)
    period = max(1.3 / band, _FEWEST_SAMPLES)
    tone = _tone_of(t, order, period)
    clock = tone and _clock(tone.symbols, period, band / 4, min(1.6 * band, 1 / _FEWEST_SAMPLES))
    return clock[0] * t.rate if clock else None


@dataclass(frozen=True)
class Psk:
    name: ClassVar[str] = "psk"
    width: float  # Hz of the channel filter
    order: int
    symbol_rate: float  # Bd
    settling: Settling

    @classmethod
    def design(cls, examples: Sequence[Transmission]) -> "Psk | None":
        for order, steady in _STEADY_SYMBOLS.items():
            rates = sorted(rate for t in examples if (rate := _symbol_rate(t, order)))
            if 2 * len(rates) <= len(examples):
                continue
            rate = rates[len(rates) // 2]
            width = _WIDTH_IN_BANDWIDTHS * float(np.median([t.bandwidth for t in examples]))
            span = shortest_seconds([(t.end - t.onset) / t.rate for t in examples])
            draft = cls(width, order, rate, Settling.design(steady / rate, span))
            # Where the carrier stands still, demodulating shows more.
            return draft if draft._swings(examples) or not SingleCarrier.design(examples) else None
        return None

    def _swings(self, examples: Sequence[Transmission]) -> bool:
        found = [one for t in examples if (one := self.measure(t))]
        least = _LEAST_SWING / (2 * np.pi * np.diff(self.settling.bounds[:-1]))
        clear = [
            (abs(values[1:-1]) > least + _SWING_SIGMAS * variances[1:-1] ** 0.5).any()
            for values, variances in found
        ]
        return 2 * sum(clear) > len(found)

    def __str__(self) -> str:
        name = "BPSK" if self.order == 2 else "QPSK"
        return f"bursts of {name} at {spelled(float(f'{self.symbol_rate:.3g}'), 'Bd')}"

    @property
    def quantities(self) -> list[Quantity]:
        return [
            *self.settling.quantities(),
            Quantity("symbol clock", "ppm", CLOCKS, _CLOCK_STEADINESS),
        ]

    def measure(self, transmission: Transmission) -> Measurement | None:
        t = narrowed(transmission, self.width)
        rate = self.symbol_rate / t.rate
        if rate * _FEWEST_SAMPLES > 1 or not (tone := _tone_of(t, self.order, 1 / rate)):
            return None
        low, high = rate * (1 - _CLOCK_RANGE), rate * (1 + _CLOCK_RANGE)
        if not (clock := _clock(tone.symbols, 1 / rate, low, high)):
            return None
        places = np.array(self.settling.positions(tone.rise, t.rate))
        lengths = np.diff(places)
        windows = np.minimum(np.r_[0, lengths], np.r_[lengths, lengths[-1]]) / 2
        places = np.minimum(places, len(tone.phase) - 1 - windows / 2)
        phases = means_around(tone.phase, places, windows)
        errors = tone.jitter / np.maximum(windows, _STEADY_SYMBOLS[self.order] / rate)
        heard = np.where(np.diff(places) > lengths / 2, np.diff(places), np.nan)
        means = readings(np.diff(phases) / heard, (errors[1:] + errors[:-1]) / heard**2)
        return measurement(
            [
                *self.settling.read(means, t.rate, t.offset, t.has_onset),
                scaled(clock, 1e6 / rate, 1e6),
            ]
        )
