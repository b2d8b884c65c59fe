"""Kinds of signal, and sorting transmissions into them. A kind is about a make of radio."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..recordings.recording import hertz
from ..signals.transmission import Transmission
from .catalogue import FALLBACKS, NAMES, fingerprint_class
from .interface import CARRIER, Fingerprint, Measurement

_BAND_SHARE = 0.01  # of the frequency: farther off, a radio uses other parts
_ALIKE = np.log([1.6, 2.0])  # ratios of bandwidth and of length within which signals look alike
_EXAMPLES = 12
_PSK_SWING = 0.1  # filtered PSK has 0.15 or more
_MOST_SEEDS = 400  # transmissions among which the commonest look is sought
_MOST_DESIGNS = 24  # at one time; what is left after them is rare
_WAITING_SAMPLES = 1 << 24  # of transmissions that are of no kind yet
_NO_SAMPLES = np.zeros(0, np.complex64)


@dataclass(frozen=True)
class Kind:
    fingerprint: Fingerprint
    centre: float | None  # Hz: the receiver's tuning, if a stream states none. None: never known
    frequency: float  # Hz of the signals' middle; from the receiver's centre if that is None
    reach: float  # Hz from there within which a signal is of the same band

    def __str__(self) -> str:
        where = f" near {hertz(float(f'{self.frequency:.5g}'))}" if self.centre else ""
        return f"{self.fingerprint}{where}"

    @cached_property
    def carrier(self) -> int | None:
        """The column of the carrier, which is in Hz on the same scale as `frequency`."""
        groups = [one.group for one in self.fingerprint.quantities]
        return groups.index(CARRIER) if CARRIER in groups else None

    def measure(self, transmission: Transmission) -> Measurement | None:
        """None if it is of another kind or band, or met another signal."""
        t, tuning = transmission, _tuning(transmission, self.centre)
        if t.collided or abs(tuning + t.offset - self.frequency) > self.reach:
            return None
        with np.errstate(all="ignore"):  # a quantity that cannot be had comes out NaN
            measurement = self.fingerprint.measure(t)
        if measurement and self.carrier is not None:
            measurement.values[self.carrier] += tuning
        return measurement


def _tuning(transmission: Transmission, centre: float | None) -> float:
    if centre is None:
        return 0.0
    return transmission.frequency if transmission.frequency > 0 else centre


def _turn(name: str) -> int:
    return FALLBACKS.index(name) + 1 if name in FALLBACKS else 0


def recognise(kinds: Sequence[Kind], transmission: Transmission) -> tuple[int, Measurement] | None:
    """The first of `kinds` that can measure it, by number, and the measurement."""
    for number in sorted(range(len(kinds)), key=lambda n: _turn(kinds[n].fingerprint.name)):
        if measurement := kinds[number].measure(transmission):
            return number, measurement
    return None


class Heard(NamedTuple):
    transmission: Transmission  # without its samples
    kind: int | None
    measurement: Measurement | None
    power: float  # mean squared magnitude


def power_of(transmission: Transmission) -> float:
    body = transmission.samples[transmission.onset : transmission.end]
    return float(np.vdot(body, body).real) / max(1, len(body))


def heard_as(t: Transmission, kind: int | None, measurement: Measurement | None) -> Heard:
    return Heard(replace(t, samples=_NO_SAMPLES), kind, measurement, power_of(t))


def _look(t: Transmission) -> tuple[float, float]:
    return math.log(max(t.bandwidth, 1e-3)), math.log(max(1, t.sample_count) / t.input_rate)


def _spread_over(items: Sequence[Transmission], most: int) -> list[Transmission]:
    return [items[n] for n in np.linspace(0, len(items) - 1, min(most, len(items))).astype(int)]


def _swing(t: Transmission) -> float:
    """The variance of the power over its mean squared, without the ends and the noise's part."""
    margin = (t.end - t.onset) // 8
    power = abs(t.samples[t.onset + margin : t.end - margin].astype(complex)) ** 2
    noise = np.nan_to_num(t.noise) / power.mean()
    return float(power.var() / power.mean() ** 2 - noise * (2 - noise))


def _design(alike: Sequence[Transmission], names: Sequence[str]) -> Fingerprint | None:
    """`alike` may hold several makes, so one of them alone is tried if all together fail."""
    clearest = sorted(alike, key=lambda t: -np.nan_to_num(power_of(t) / (t.noise + 1e-30)))
    examples = _spread_over(clearest[: max(_EXAMPLES, 2 * len(alike) // 3)], _EXAMPLES)
    turns = [(name, alone) for alone in (False, True)[: len(examples)] for name in names]
    # The phase of PSK may pass for FSK, but its envelope does not.
    if "fsk" in names and np.median([_swing(t) for t in examples]) > _PSK_SWING:
        at = turns.index(("fsk", False))
        turns[at:] = sorted(turns[at:], key=lambda turn: turn[0] not in ("psk", "single carrier"))
    for name, alone in turns:
        kind = fingerprint_class(name)
        tried = [examples[len(examples) // 3]] if alone else examples
        if not (draft := kind.design(tried)):
            continue
        fitting = [t for t in examples if draft.measure(t)]
        if len(fitting) == len(tried) == len(examples):
            return draft
        if 3 * len(fitting) > 2 * len(examples):
            return kind.design(fitting) or draft
        if 4 * len(fitting) > len(examples):
            # A blend of two makes may fit one of them by chance, as 4-FSK does chirps.
            return _design(fitting, names) or draft
    return None


class Sorter:
    """Measures whole transmissions as they come, and designs new kinds for those of none.

    `centre` is the receiver's usual tuning in Hz, or None if that is not known.
    """

    def __init__(self, centre: float | None, kinds: Sequence[Kind] = (), grow: bool = True) -> None:
        self.centre, self.kinds, self._grow = centre, list(kinds), grow
        self.heard: list[Heard] = []
        self.waiting: list[Transmission] = []
        self._samples = 0

    def add(self, transmission: Transmission) -> None:
        found = recognise(self.kinds, transmission)
        if found or transmission.collided or not self._grow:
            self.heard.append(heard_as(transmission, *found or (None, None)))
            return
        self.waiting.append(transmission)
        self._samples += len(transmission.samples)
        if self._samples > _WAITING_SAMPLES:
            self.finish()

    def finish(self, fewest: int = 1) -> None:
        """Designs kinds from `fewest` or more like transmissions, and gives up on the rest."""
        self.design(fewest)
        self.heard += [heard_as(t, None, None) for t in self.waiting]
        self.waiting, self._samples = [], 0

    def forget_waiting(self, kept: int) -> None:
        """Drops all but the latest so many of those that are of no kind yet."""
        self.waiting = self.waiting[len(self.waiting) - kept :]
        self._samples = sum(len(t.samples) for t in self.waiting)

    def design(self, fewest: int) -> None:
        with np.errstate(all="ignore"):
            for turn in range(len(FALLBACKS) + 1):
                self._design_among([name for name in NAMES if _turn(name) == turn], fewest)

    def _design_among(self, names: list[str], fewest: int) -> None:
        untried = list(self.waiting)
        if _turn(names[0]):
            # What looks like a kind and failed it is a spoiled one of those, not another make.
            known = [_look(one.transmission) for one in self.heard[-4000:] if one.measurement]
            looks = np.reshape(known, (-1, 2))
            untried = [
                t for t in untried if (abs(looks - _look(t)) < _ALIKE).all(1).sum() < len(untried)
            ]
        for _ in range(_MOST_DESIGNS):
            if len(untried) < fewest:
                return
            looks = np.array([_look(t) for t in untried])
            places = np.array([_tuning(t, self.centre) + t.offset for t in untried])
            reaches = np.maximum(_BAND_SHARE * abs(places), [t.input_rate for t in untried])
            seeds = slice(None, None, len(untried) // _MOST_SEEDS + 1)
            near = (abs(looks[seeds, None] - looks) < _ALIKE).all(2)
            near &= abs(places[seeds, None] - places) < reaches
            # By time on the air, or blips of noise would take every turn.
            near = near[np.argmax(near @ np.exp(looks[:, 1] / 2))]
            alike = [t for t, is_near in zip(untried, near, strict=True) if is_near]
            taken: set[Transmission] = set()
            if len(alike) >= fewest and (fingerprint := _design(alike, names)):
                middle = float(np.median(places[near]))
                taken = self._take(
                    Kind(fingerprint, self.centre, middle, float(reaches[near].max()))
                )
            spent = taken if 4 * len(taken) > len(alike) else taken | set(alike)
            untried = [t for t in untried if t not in spent]

    def _take(self, kind: Kind) -> set[Transmission]:
        taken = {t: measurement for t in self.waiting if (measurement := kind.measure(t))}
        self.heard += [heard_as(t, len(self.kinds), found) for t, found in taken.items()]
        self.kinds += [kind] * bool(taken)
        self.waiting = [t for t in self.waiting if t not in taken]
        self._samples = sum(len(t.samples) for t in self.waiting)
        return set(taken)
