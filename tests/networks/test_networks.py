import numpy as np
import pytest
import torch
from gnuradio.ltssei.dsp import as_floats, normalize
from gnuradio.ltssei.model.engine import onnx_runner, with_second_opinion
from gnuradio.ltssei.networks.export import graph_of
from gnuradio.ltssei.networks.int8_graph import int8_graph
from gnuradio.ltssei.networks.networks import FrontEnd, Network
from gnuradio.ltssei.networks.quantize import proven_int8
from gnuradio.ltssei.networks.statistics import CARRIER_COLUMNS, SMOOTH_COLUMNS
from gnuradio.ltssei.networks.trainer import Run, fit_supervised, seeded
from gnuradio.ltssei.settings import ARCHITECTURES, Settings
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
    windows = torch.from_numpy(inputs)
    for served, exact in zip(
        onnx_runner(graph_of(network), network.front.moments)(inputs),
        network(windows, network.front(windows)),
        strict=True,
    ):
        np.testing.assert_allclose(served, exact.detach().numpy(), atol=2e-3)


def test_the_statistics_are_the_correlations_that_they_stand_for():
    window = normalize(World(Scenario()).take(0, 4000)[None])
    x = window.reshape(250, 16).astype(complex)
    excess = abs(x) ** 2 - 1

    def correlation(a, b, lag):
        return np.diagonal(a.T @ b.conj(), lag).mean() / 250

    def parts(values):
        return np.r_[np.real(values), np.imag(values)]

    long_lags = [np.mean(x[n : n + 242, :2] * x[:242, :2].conj()) for n in (1, 2, 3, 4, 6, 8)]
    smooth = FrontEnd(4000, False).measure(window)[0, SMOOTH_COLUMNS]
    _, lags, _, cross, envelope, long = np.split(smooth, np.cumsum([16, 28, 32, 26, 12]))
    for found, wanted in [
        (lags, parts([correlation(x, x, lag) for lag in range(1, 15)])),
        (cross, parts([correlation(x * excess, x, lag) for lag in range(-6, 7)])),
        (envelope, [correlation(excess, excess, lag) for lag in range(12)]),
        (long, np.array(long_lags).view(float)),
    ]:
        np.testing.assert_allclose(found, wanted, atol=1e-5)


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


@pytest.mark.parametrize(("arch", "blind"), [("phase-blind", True), ("paper-a", False)])
def test_no_carrier_phase_moves_the_phase_blind_features(arch, blind):
    signal = World(Scenario()).take(0, 64)
    with seeded(0):
        network = Network(arch, FrontEnd(64, False), 3)
    turned = np.stack([signal * np.exp(1j * angle) for angle in (0, 1, 2.5)]).astype(np.complex64)
    shallow = network.features(network.inputs(turned))[0]
    assert (np.ptp(shallow, axis=0).max() < 1e-4 * shallow.max()) == blind


def test_tuning_undoes_a_carrier_shift():
    signal = waveform("qpsk", np.random.default_rng(1), 4000)[None]
    shifted = FrontEnd(4000, False, 0.03).measure(signal * tone(4000, 0.03))
    np.testing.assert_allclose(
        shifted[:, SMOOTH_COLUMNS],
        FrontEnd(4000, False).measure(signal)[:, SMOOTH_COLUMNS],
        atol=0.05,
    )


@pytest.mark.parametrize("arch", ["paper-a", "phase-blind"])
@pytest.mark.parametrize(("window", "real"), [(128, False), (128, True), (130, False)])
def test_int8_convolutions_follow_the_float_ones(arch, window, real):
    rows = noise(32 * window).reshape(32, -1) * np.linspace(0, 2, 32)[:, None] + tone(window, 0.1)
    windows = as_floats(normalize(rows.real if real else rows))
    with seeded(0):
        network = Network(arch, FrontEnd(window, real), 8)
    network.extractor.train()(torch.from_numpy(windows))  # gives each batch norm its own bias
    network.classifier[0].bias.data[:] = 1  # keeps the layer linear, so that no error hides
    graph, moments = graph_of(network), network.front.moments
    exact, quick = (
        onnx_runner(one, moments)(windows)[0]
        for one in (graph, int8_graph(graph, moments, windows).SerializeToString())
    )
    assert (quick - exact).std(0).mean() < 0.1 * exact.std(0).mean()


def test_int8_is_kept_only_where_it_names_windows_alike():
    labels = np.arange(600) % 2
    rows = noise(600 * 128).reshape(600, -1) + np.where(
        labels[:, None], tone(128, 0.1), tone(128, 0.3)
    )
    with seeded(0):
        network = Network("paper-a", FrontEnd(128, False), 2)
    fit_supervised(network, network.inputs(rows[:300]), labels[:300], Settings(epochs=8), Run())
    # With the boundary through the middle of one emitter, rounding decides its closest windows.
    crowd = noise(4000 * 128, 1).reshape(4000, -1) + tone(128, 0.1)
    leads = np.diff(network.features(network.inputs(crowd))[1])[:, 0]
    network.classifier[2].bias.data[1] -= float(np.median(leads))
    crowd = crowd[np.argsort(abs(leads - np.median(leads)))]
    mixed = np.r_[crowd[:20], crowd[-800:], rows[300::2]]
    graph, moments = graph_of(network), network.front.moments
    reduced, margin = proven_int8(graph, moments, rows[:250], mixed)
    quick, exact = onnx_runner(reduced, moments), onnx_runner(graph, moments)
    names = [
        run(as_floats(normalize(mixed)))[0].argmax(1)
        for run in (exact, quick, with_second_opinion(quick, exact, margin))
    ]
    assert np.mean(names[1] == names[0]) < 0.995 <= np.mean(names[2] == names[0])
    # Where every window lies on the boundary, int8 saves nothing.
    assert proven_int8(graph, moments, rows[:250], crowd[:10].repeat(30, 0)) == (b"", 0)
