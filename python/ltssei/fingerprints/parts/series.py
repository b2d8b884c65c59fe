"""Small operations on evenly sampled series. Positions are in samples, and may be fractions."""

import numpy as np

from .kernels import native
from .reading import Reading

_MAD_TO_SIGMA = 1.4826

# lib/measuring/series.h describes these.
smoothed, phase_of = native.smoothed, native.phase_of


def crossings(values: np.ndarray, middle: float, margin: float) -> tuple[np.ndarray, bool]:
    """Where `values` pass `middle` by more than `margin` in turn, and whether the first rises."""
    found = native.crossings(values, middle, margin)
    return found.at, found.first_rises


def sums_between(values: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Sums between neighbouring `bounds` (last axis), where value n covers n - 0.5 to n + 0.5."""
    running = np.zeros(len(values) + 1)
    np.cumsum(values, dtype=float, out=running[1:])
    bounds = (bounds + 0.5).clip(0, len(values))
    below = np.minimum(bounds.astype(int), len(values) - 1)
    return np.diff(running[below] + (bounds - below) * values[below])


def means_around(values: np.ndarray, places: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """The mean over each width, of at least one sample, around each place."""
    half = np.maximum(widths, 1) / 2
    places = np.clip(places, 0, len(values) - 1)
    bounds = np.stack([places - half, places + half], -1).clip(-0.5, len(values) - 0.5)
    return (sums_between(values, bounds) / np.diff(bounds))[..., 0]


def slope_of(times: np.ndarray, values: np.ndarray, variance: float) -> Reading:
    """By least squares, for values that each have that variance."""
    since = times - times.sum() / len(times)
    leverage = float(since @ since)
    return float(since @ values) / leverage, variance / leverage


def median(values: np.ndarray) -> float:
    """Without the overhead of NumPy's, which outweighs the work on a packet."""
    middle = len(values) // 2
    return float(np.partition(values, middle)[middle])


def robust_sigma(values: np.ndarray) -> float:
    """The deviation about zero, of which outliers are no part."""
    return _MAD_TO_SIGMA * median(abs(values))


def densest(values: np.ndarray, tolerance: float) -> tuple[float, int]:
    """The median and size of the largest group of positive values within ±`tolerance` (a share)."""
    ordered = np.sort(values)
    stops = np.searchsorted(ordered, ordered * (1 + 2 * tolerance))
    first = int(np.argmax(stops - np.arange(len(ordered))))
    return float(np.median(ordered[first : stops[first]])), int(stops[first] - first)


def modes(values: np.ndarray, tolerance: float, least: float) -> list[float]:
    """The ascending centres of the groups that hold at least `least` values."""
    found = []
    while len(values):
        centre, size = densest(values, tolerance)
        if size < least:
            break
        found.append(centre)
        values = values[abs(values / centre - 1) > 2 * tolerance]
    return sorted(found)
