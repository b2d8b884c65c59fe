import numpy as np
import pytest
from gnuradio.ltssei.dsp import Moments
from helpers import noise
from hypothesis import example, given
from hypothesis import strategies as st


def plain_moments(part, layout):
    """lib/moments.h, in complex arithmetic."""
    x = part.reshape(-1, 16)
    e = abs(x) ** 2 - 1
    d, i, q = x * e, x.real, x.imag
    pieces = []
    for series in (d, x**2, x**2 * e, x**4):
        sums = series.sum(1)
        mixed = sums * (1 - 1j) + sums[::-1] * (1 + 1j)
        pieces += [mixed.real, mixed.imag]
    pairs = [(i + q, i), (q - i, q), (d.real, i), (d.imag, q), (d.real + d.imag, q - i), (e, e)]
    pieces += [(a.T @ b).ravel() for a, b in pairs]
    firsts, span = x[:, : layout.lag_samples], len(x) - layout.lags[-1]
    correlations = [np.vdot(firsts[:span], firsts[lag : lag + span]) for lag in layout.lags]
    return np.concatenate([*pieces, np.array(correlations).view(float)])


@given(st.integers(32, 9000), st.booleans(), st.sampled_from([0, 0.013, -0.4]))
@example(65536, False, 0.013)
def test_the_moments_equal_plain_sums(window, real, tuning):
    rows = noise(2 * window).reshape(2, -1)
    rows, layout = rows.real if real else rows, Moments(window, real, tuning)
    tuned = rows * np.exp(-2j * np.pi * tuning * np.arange(window))
    assert window - 16 * layout.parts < 16 * layout.parts * layout.frames <= window
    parts = tuned[:, : 16 * layout.parts * layout.frames].reshape(2 * layout.parts, -1)
    wanted = np.reshape([plain_moments(part, layout) for part in parts], (2, -1))
    np.testing.assert_allclose(layout(rows), wanted, atol=1e-5 * abs(wanted).max())


def test_a_window_that_is_not_finite_spoils_no_other():
    rows, layout = noise(3 * 500).reshape(3, -1), Moments(500, False, 0)
    clean = layout(rows)
    rows[1] = np.nan
    assert np.isnan(layout(rows)[1]).all()
    np.testing.assert_array_equal(layout(rows)[::2], clean[::2])


def test_windows_of_another_length_are_refused():
    with pytest.raises(ValueError, match="not of this length"):
        Moments(500, False, 0)(noise(1000).reshape(4, -1))
