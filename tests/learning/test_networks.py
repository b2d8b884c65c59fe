import numpy as np
import pytest
import torch
from gnuradio.ltssei.dsp import as_floats, normalize
from gnuradio.ltssei.learning.export import graph_of
from gnuradio.ltssei.learning.networks import ARCHITECTURES, FrontEnd, Network
from gnuradio.ltssei.learning.quantize import proven_int8
from gnuradio.ltssei.learning.statistics import CARRIER_COLUMNS, SMOOTH_COLUMNS
from gnuradio.ltssei.learning.trainer import Run, fit_supervised, seeded
from gnuradio.ltssei.model.engine import onnx_runner, with_second_opinion
from gnuradio.ltssei.settings import Settings
from gnuradio.ltssei.simulation.scenarios import Scenario
from gnuradio.ltssei.simulation.waveforms import waveform
from gnuradio.ltssei.simulation.world import World
from helpers import noise, tone


@pytest.mark.parametrize("arch", ARCHITECTURES)
@pytest.mark.parametrize(
    ("window", "real", "tuning"), [(4000, False, 0), (33, False, 0.01), (9001, True, 0)]
)
def test_onnx_runtime_and_pytorch_agree(arch, window, real, tuning):
    rows = World(Scenario()).take(0, 5 * window).reshape(5, -1)
    inputs = as_floats(normalize(rows.real if real else rows))
    with seeded(0):
        network = Network(arch, FrontEnd(window, real, tuning), 3).eval()
    for served, exact in zip(
        onnx_runner(graph_of(network))(inputs), network(torch.from_numpy(inputs)), strict=True
    ):
        np.testing.assert_allclose(served, exact.detach().numpy(), atol=2e-3)


def test_the_statistics_ignore_the_carrier_s_phase_and_find_its_frequency():
    front, signal = FrontEnd(4000, False), World(Scenario()).take(0, 4000)
    np.testing.assert_allclose(
        *front.measure(np.stack([signal, 3 * signal * np.exp(1j)])), atol=5e-3
    )
    clean = waveform("qpsk", np.random.default_rng(0), 4000) * tone(4000, 1.25e-3)
    cosine, sine = front.measure(clean[None])[0, CARRIER_COLUMNS].reshape(2, -1)[:, 0]
    assert np.arctan2(sine, cosine) / front.statistics.carrier_rates[0] == pytest.approx(
        1.25e-3, abs=4e-5
    )


def test_tuning_undoes_a_carrier_shift():
    signal = waveform("qpsk", np.random.default_rng(1), 4000)[None]
    shifted = FrontEnd(4000, False, 0.03).measure(signal * tone(4000, 0.03))
    np.testing.assert_allclose(
        shifted[:, SMOOTH_COLUMNS],
        FrontEnd(4000, False).measure(signal)[:, SMOOTH_COLUMNS],
        atol=0.05,
    )


def test_int8_is_kept_only_where_it_names_windows_alike():
    labels = np.arange(600) % 2
    rows = noise(600 * 128).reshape(600, -1) + np.where(
        labels[:, None], tone(128, 0.1), tone(128, 0.3)
    )
    with seeded(0):
        network = Network("paper-a", FrontEnd(128, False), 2)
    fit_supervised(network, network.inputs(rows[:300]), labels[:300], Settings(epochs=8), Run())
    # With the boundary through the middle of one emitter, rounding decides some of its windows.
    logits = network.features(network.inputs(rows[1::2]))[1]
    network.classifier[2].bias.data[1] -= float(np.median(logits[:, 1] - logits[:, 0]))
    graph, windows = graph_of(network), as_floats(normalize(rows))
    reduced, margin = proven_int8(graph, rows[:300], np.r_[rows[300::2], rows[301::4]])
    quick, exact = onnx_runner(reduced), onnx_runner(graph)
    names = [
        run(windows)[0].argmax(1)
        for run in (exact, quick, with_second_opinion(quick, exact, margin))
    ]
    assert np.mean(names[1] == names[0]) < 0.995 <= np.mean(names[2] == names[0])

    # Where every window lies on the boundary, int8 saves nothing.
    closest = rows[1::2][
        np.argsort(abs(logits[:, 1] - logits[:, 0] - np.median(logits[:, 1] - logits[:, 0])))[:2]
    ]
    assert proven_int8(graph, rows[:300], closest.repeat(150, 0)) == (b"", 0)
