"""FM voice, and any other steady signal whose modulation cannot be taken out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..recordings.recording import hertz as spelled
from ..signals.transmission import Transmission
from .interface import Measurement, Quantity
from .parts.amplifier import Amplifier
from .parts.channel import narrowed
from .parts.keying import Keying, keying_of, seconds_on, shortest_seconds
from .parts.reading import Reading, measurement, readings
from .parts.series import means_around, slope_of
from .parts.settling import Settling
from .parts.tone import tone_of

_NARROWEST = 30e3  # Hz, so that a silent over still leaves room for the swing at key-up
_WIDTH_IN_BANDWIDTHS = 3
_BANDWIDTH_RATIO = 4.0  # silence and loud speech differ by this factor
_ROUGHEST = 0.12  # of the level, beyond the noise; shaped PSK has twice that
_DIP, _MOST_DIPS = 0.4, 0.025  # of the level and of the time: PSK dips, even when it clips
_SPEECH_SECONDS = 0.3e-3  # over which speech bends the phase, and the synthesiser hardly does
_WINDOW = 0.8  # of an interval: the phase is averaged around each bound, which rejects speech
_READ_SECONDS = 0.45  # later a tone may have drifted, or been reversed to close a squelch
_PROBES = 48  # places later on, at which an interval's variance is found
_PITCH_STEADINESS, _DEVIATION_STEADINESS = 10, 0.1  # ppm and per cent, between days


def _is_steady(t: Transmission, keying: Keying) -> bool:
    dips = np.mean(abs(t.samples[keying.start : keying.stop]) * keying.scale < _DIP)
    noise = np.nan_to_num(t.noise) * keying.scale**2 / 2
    return bool(keying.roughness**2 - noise < _ROUGHEST**2 and dips < _MOST_DIPS)


def _frequencies(phase: np.ndarray, bounds: np.ndarray, lag: int) -> list[Reading]:
    """The means between `bounds`, in radians a sample. `lag` is a moment of speech, in samples."""
    count = len(phase)
    bounds = bounds.clip(0, count - 1)
    lengths = np.diff(bounds)
    beside = np.minimum(np.append(0, lengths), np.append(lengths, np.inf))
    windows = np.minimum(_WINDOW * beside, 2 * (count - 1 - bounds))
    values = np.diff(means_around(phase, bounds, windows))
    # The modulation is this trace's noise: as much as like intervals vary later on.
    spans = np.minimum(lengths, count / 4)[:, None]
    width = np.minimum(windows[:-1], count / 8)[:, None]
    starts = count / 4 + (0.65 * count - spans) * np.linspace(0, 1, _PROBES)
    ends = means_around(phase, np.array([starts, starts + spans]), width)
    wander = np.var(ends[1] - ends[0], axis=1)
    # But speech often starts late, and then the key-up is clear of it.
    bends = (phase[2 * lag :] - 2 * phase[lag:-lag] + phase[: -2 * lag]) ** 2
    loudness = means_around(bends, bounds[:-1] + lengths / 2, 2 * lengths + 16 * lag)
    wander *= (loudness / bends[count // 4 :].mean()).clip(0.01, 4)
    lengths[lengths < 0.5] = np.nan
    return readings(values / lengths, wander / lengths**2)


@dataclass(frozen=True)
class Analog:
    name: ClassVar[str] = "analog"
    bandwidth: float  # Hz
    settling: Settling
    amplifier: Amplifier

    @classmethod
    def design(cls, examples: Sequence[Transmission]) -> "Analog | None":
        bandwidth = float(np.median([t.bandwidth for t in examples]))
        width = max(_WIDTH_IN_BANDWIDTHS * bandwidth, _NARROWEST)
        keyed = [(t, k) for one in examples if (k := keying_of(t := narrowed(one, width)))]
        if 2 * sum(_is_steady(*one) for one in keyed) <= len(examples):
            return None
        span = shortest_seconds([seconds_on(*one) for one in keyed])
        return cls(bandwidth, Settling.design(8 / width, span), Amplifier.design(keyed))

    def __str__(self) -> str:
        return f"FM, {spelled(float(f'{self.bandwidth:.2g}'))} wide"

    @property
    def quantities(self) -> list[Quantity]:
        return [
            *self.settling.quantities(),
            Quantity("tone pitch", "ppm", "tone", _PITCH_STEADINESS),
            Quantity("tone deviation", "%", "tone", _DEVIATION_STEADINESS),
            *self.amplifier.quantities,
        ]

    def measure(self, transmission: Transmission) -> Measurement | None:
        if not 1 / _BANDWIDTH_RATIO < transmission.bandwidth / self.bandwidth < _BANDWIDTH_RATIO:
            return None
        t = narrowed(transmission, max(_WIDTH_IN_BANDWIDTHS * self.bandwidth, _NARROWEST))
        if not (keying := keying_of(t)):
            return None
        start, phase = keying.start, keying.phase[keying.start : keying.stop]
        phase = phase[: int(_READ_SECONDS * t.rate)]
        tone, rest = tone_of(phase, t.rate)
        lag = int(np.clip(_SPEECH_SECONDS * t.rate, 1, len(phase) // 16))
        means = _frequencies(
            rest, np.array(self.settling.positions(keying.rise - start, t.rate)), lag
        )
        first = len(phase) // 4
        time, skip = np.arange(first, len(phase)), len(phase) // 1000 + 1
        carrier, _ = slope_of(time[::skip], phase[first::skip], 0)
        return measurement(
            [
                *self.settling.read(means, t.rate, t.offset, keying.rise_length > 0),
                *tone,
                *self.amplifier.measure(t, keying, start + first, phase[first:] - carrier * time),
            ]
        )
