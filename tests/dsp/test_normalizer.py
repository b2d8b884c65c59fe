import numpy as np
import pytest
from gnuradio import blocks, gr, ltssei
from gnuradio.ltssei.dsp import normalize
from helpers import noise
from hypothesis import given
from hypothesis import strategies as st


@given(
    st.integers(32, 5000), st.integers(1, 6), st.booleans(), st.integers(-8, 8), st.integers(1, 4)
)
def test_the_block_is_equation_3(window, count, real, exponent, chunk):
    rows = (
        ((noise(window * count, window) + (2 - 1j)) * 10.0**exponent)
        .astype(np.complex64)
        .reshape(count, -1)
    )
    rows.imag *= 0.5  # an imbalance, which must survive
    rows = rows.real.copy() if real else rows
    source, sink = (
        (blocks.vector_source_f, blocks.vector_sink_f)
        if real
        else (blocks.vector_source_c, blocks.vector_sink_c)
    )
    graph, result = gr.top_block(), sink(window)
    graph.connect(
        source(rows.ravel().tolist(), False, window), ltssei.normalizer(window, real), result
    )
    graph.run(chunk)

    exact = rows.astype(float if real else complex)
    expected = (exact - exact.mean(1, keepdims=True)) / exact.std(1, keepdims=True)
    np.testing.assert_allclose(np.reshape(result.data(), rows.shape), expected, atol=2e-4)
    np.testing.assert_allclose(normalize(rows), expected, atol=2e-4)


@pytest.mark.parametrize("spoil", [0, 0.1 + 0.7j, np.nan, np.inf, 1e30])
def test_an_unusable_window_is_all_nan_and_spares_its_neighbours(spoil):
    rows = noise(3 * 4000).reshape(3, -1)
    rows[1, slice(None) if abs(spoil) < 1 else 1234] = spoil
    result = normalize(rows)
    assert np.isnan(result[1]).all()
    assert np.isfinite(result[[0, 2]]).all()
