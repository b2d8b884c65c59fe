from dataclasses import replace

import numpy as np
import pytest
import wide_signals as made
from gnuradio.ltssei.fingerprints.kinds import Sorter
from gnuradio.ltssei.fingerprints.psk import Psk
from hypothesis import given
from hypothesis import strategies as st

RATE, BANDWIDTH = 40e6, 13e6  # at 10 MBd
DECAY = 4e-6


def burst(rng, name, swing=0.0, symbols=600, **air):
    wave = made.single_carrier(rng, name, symbols, 0.35)
    turns = swing * DECAY * -np.expm1(-np.arange(len(wave)) / 80e6 / DECAY)
    air = made.Air(echoes=0.02, dc=0, **air)
    return made.heard(rng, wave * np.exp(2j * np.pi * turns), 80e6, RATE, BANDWIDTH, air=air)


def fingerprint_of(bursts):
    sorter = Sorter(None)
    for one in bursts:
        sorter.add(one)
    sorter.finish()
    (kind,) = sorter.kinds
    return kind.fingerprint


@pytest.mark.parametrize(("name", "order", "swing"), [("BPSK", 2, 900e3), ("QPSK", 4, 150e3)])
def test_a_swing_at_key_up_is_measured_back(name, order, swing):
    rng = np.random.default_rng(0)
    psk = fingerprint_of([burst(rng, name, swing) for _ in range(8)])
    assert (psk.name, psk.order) == ("psk", order)
    assert psk.symbol_rate == pytest.approx(10e6, rel=1e-3)
    values = np.array([psk.measure(burst(rng, name, swing)).values for _ in range(12)])
    bounds = np.array(psk.settling.bounds[:-1])
    sent = -swing * DECAY * np.diff(np.exp(-bounds / DECAY)) / np.diff(bounds)
    assert values[:, 0] == pytest.approx(made.Radio().carrier, abs=1500)
    # The first intervals are no longer than the span over which the tone is averaged.
    assert values[:, 3:-1].mean(0) == pytest.approx(sent[2:], abs=0.04 * swing)


@pytest.mark.parametrize("name", ["BPSK", "QPSK"])
def test_a_steady_carrier_is_left_to_the_demodulator_unless_it_is_too_short(name):
    rng = np.random.default_rng(1)
    long = [burst(rng, name, symbols=1500, phase_noise=2e-3) for _ in range(8)]
    assert fingerprint_of(long).name == "single carrier"
    assert Psk.design([replace(one, has_onset=False) for one in long]) is None
    assert fingerprint_of([burst(rng, name, symbols=90) for _ in range(8)]).name == "psk"


def test_no_other_signal_passes_for_psk():
    others = made.other_signals(np.random.default_rng(2), RATE)
    assert [name for name, examples in others.items() if Psk.design(examples)] == []


@given(
    st.sampled_from(["BPSK", "QPSK"]),
    st.integers(1, 2000),
    st.sampled_from([0, 1e3, 3e6, BANDWIDTH, 3 * RATE]),
    st.integers(0, 9),
)
def test_a_scrap_or_a_misjudged_width_gives_the_carrier_or_nothing(name, kept, bandwidth, seed):
    whole = burst(np.random.default_rng(seed), name, symbols=500)
    end = whole.onset + kept
    scrap = replace(whole, samples=whole.samples[:end], end=end, bandwidth=bandwidth)
    with np.errstate(all="ignore"):
        found = (psk := Psk.design([scrap])) and psk.measure(scrap)
    assert not found or abs(found.values[0] - made.Radio().carrier) < 0.02 * 10e6
