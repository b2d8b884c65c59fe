"""The transmitter's part of the fit, as a gallery's quantities and in an engineer's units."""

import cmath
import math
from collections.abc import Sequence

from ..interface import CARRIER, CLOCKS, Figure, Quantity
from ..parts.reading import Reading
from .impairments import CLOCK, FIFTH, IMAGE, LEAK, PRIORS, THIRD, Impairments, gain_at

_AMPLIFIER = ("compression", "AM to PM")  # its distortion in phase with the signal, and across it
# In % of the signal. Data sheets put image and leak at up to -28 dBc, which is 4%, and the units
# of a make at 1.5 dB from its back-off. Each ages by a twentieth of its range, and the leak by
# more, as a radio trims it anew whenever it starts.
_IMAGE_STEADINESS, _LEAK_STEADINESS, _MODULATOR_SPREAD = 0.15, 0.2, 1.6
_THIRD_STEADINESS, _THIRD_SPREAD = 0.08, 0.8
_FIFTH_STEADINESS, _FIFTH_SPREAD = 0.08, 0.3
_CLOCK_STEADINESS = 5.0  # ppm: the crystal's day and the receiver's
# Two curves do not hold all of an amplifier, so each draw of peaks moves them: by this share of the
# distortion in 2,000 symbols.
_PEAK_SCATTER = 0.02


def _pair(name: str, groups: Sequence[str], steadiness: float, spread: float) -> list[Quantity]:
    return [
        Quantity(f"{name}, {axis}", "%", group, steadiness, spread)
        for axis, group in zip("IQ", groups, strict=True)
    ]


def _folded(name: str, folds: int, steadiness: float) -> list[Quantity]:
    """A term whose angle is known only to a `folds`-th of a circle."""
    if folds == 1:
        return _pair(name, [name] * 2, steadiness, _MODULATOR_SPREAD)
    size = Quantity(name, "%", name, steadiness, _MODULATOR_SPREAD / 2)
    return [size, *_pair(f"{name} angle", [name] * 2, 0.7 * steadiness, _MODULATOR_SPREAD / folds)]


def _folded_readings(term: complex, variance: float, folds: int) -> list[Reading]:
    """The plane, cut and rolled into a cone: near any point, distances and noise are unchanged."""
    if folds == 1:
        return [(term.real, variance), (term.imag, variance)]
    size, turn = abs(term), cmath.exp(1j * folds * cmath.phase(term))
    # Around the cone the noise is whole. Outwards it is less, but for the cone's curvature.
    less = 1 - min(1, folds**-2 + folds**2 * variance / (2 * size**2 + 1e-12))
    axes = [(size / folds * one, variance * (1 - less * one**2)) for one in (turn.real, turn.imag)]
    return [(size, variance), *axes]


def quantities(symmetry: int, leak_steadiness: float = _LEAK_STEADINESS) -> list[Quantity]:
    """`symmetry` is the number of carrier phases that the demodulator cannot tell apart.

    BPSK, with 2, is its own mirror image, and shows none.
    """
    image = _folded("image", -(-symmetry // 2), _IMAGE_STEADINESS) if symmetry != 2 else []
    return [
        Quantity("carrier", "Hz", CARRIER),
        Quantity("symbol clock", "ppm", CLOCKS, _CLOCK_STEADINESS),
        *image,
        *_folded("leak", symmetry, leak_steadiness),
        *_pair("third order", _AMPLIFIER, _THIRD_STEADINESS, _THIRD_SPREAD),
        *_pair("fifth order", _AMPLIFIER, _FIFTH_STEADINESS, _FIFTH_SPREAD),
    ]


def _unshrunk(term: complex, variance: float, prior: float) -> tuple[complex, float]:
    """In %, as the samples alone show it. NaN if they show less than was assumed before."""
    shown = 1 - 2 * variance / prior**2
    if not shown > 0.5:
        return complex(math.nan, math.nan), math.nan
    return 100 * term / shown, 1e4 * variance / shown


def readings(
    fit: Impairments, symmetry: int, clock: float, symbols: int, doubt: float, clipped: float
) -> list[Reading]:
    """All the quantities but the carrier.

    `clock` is the share by which the symbols came fast before the fit. `doubt` is the share of
    each term that wrong decisions may have hidden, and `clipped` that of samples at the limit.
    """
    terms, variances = fit.terms, fit.variances
    distortion = abs(terms[THIRD]) ** 2 + abs(terms[FIFTH]) ** 2
    # A receiver that clips looks like an amplifier that compresses, by about the clipped share.
    bent = 1e4 * (distortion * _PEAK_SCATTER**2 * 2000 / symbols + clipped**2)
    found = [(1e6 * (clock + terms[CLOCK].real), 1e12 * variances[CLOCK])]
    for index, folds, extra in (
        (IMAGE, -(-symmetry // 2), 0.0),
        (LEAK, symmetry, 0.0),
        (THIRD, 1, bent),
        (FIFTH, 1, bent),
    ):
        if index != IMAGE or symmetry != 2:
            term, variance = _unshrunk(terms[index], variances[index], PRIORS[index])
            found += _folded_readings(term, variance + extra + abs(doubt * term) ** 2, folds)
    return found


def describe(
    listed: Sequence[Quantity], values: Sequence[float], curves: Sequence[float]
) -> list[Figure]:
    """The amplifier's figures are at twice the mean power, against a small signal."""
    known = {one.name: value for one, value in zip(listed, values, strict=True)}

    def term(name: str) -> complex:
        pair = complex(known.get(f"{name}, I", math.nan), known.get(f"{name}, Q", math.nan))
        return known.get(name, pair) / 100

    def decibels(amplitude: complex) -> float:
        return 20 * math.log10(abs(amplitude) + 1e-9)

    figures = [Figure(one.name, one.unit, known[one.name]) for one in listed[:2]]
    for name in ("image", "leak"):
        figures.append(Figure(name, "dBc", decibels(term(name))))
        if name not in known:
            figures.append(Figure(f"{name} angle", "°", math.degrees(cmath.phase(term(name)))))
    bends = curves, term("third order"), term("fifth order")
    gain = gain_at(2, *bends) / gain_at(0, *bends)
    figures.append(Figure("compression", "dB", -decibels(gain)))
    figures.append(Figure("AM to PM", "°", math.degrees(cmath.phase(gain))))
    return [one for one in figures if math.isfinite(one.value)]
