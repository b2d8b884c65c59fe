from dataclasses import replace
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
from gadgets import TRAITS, Shelf
from gnuradio.ltssei.fingerprints.catalogue import from_plain, to_plain
from gnuradio.ltssei.fingerprints.fsk import Fsk
from gnuradio.ltssei.fingerprints.kinds import Sorter, _design, recognise
from gnuradio.ltssei.fingerprints.parts.channel import narrowed
from gnuradio.ltssei.fingerprints.parts.rhythm import Rhythm
from gnuradio.ltssei.fingerprints.parts.series import crossings, phase_of, smoothed, sums_between
from gnuradio.ltssei.gallery.priors import Priors
from gnuradio.ltssei.signals.transmission import Transmission
from helpers import noise, tone
from hypothesis import given
from hypothesis import strategies as st

USUAL = dict.fromkeys(TRAITS, 0.0)
QUIET = 600
# What each scheme must be taken for, and its bandwidth in Hz.
SCHEMES = {
    "pwm": ("pulses", 15e3, {"symbol": 300e-6, "bits": 36, "lead": 0, "clock": 0.03}),
    "ppm": ("pulses", 12e3, {"symbol": 400e-6, "bits": 36, "lead": 3.2e-3, "clock": 0.03}),
    "manchester": ("pulses", 25e3, {"symbol": 150e-6, "bits": 64, "lead": 0, "clock": 0.03}),
    "tyre": ("fsk", 80e3, {"symbol": 52e-6, "deviation": 30e3, "clock": 0.005}),
    "msk": ("fsk", 28e3, {"symbol": 40e-6, "deviation": 6250, "kick": 2e3, "clock": 0.005}),
    "fsk4": ("fsk", 40e3, {"symbol": 80e-6, "deviation": 12e3, "kick": 2e3, "clock": 0.005}),
    "psk": ("psk", 26e3, {"symbol": 55e-6, "bits": 160, "clock": 0.005}),
    "lora": ("chirp", 125e3, {}),
    "voice": ("analog", 7e3, {"bits": 500}),
}


class Radio:
    def __init__(self, scheme):
        self.name, self.bandwidth, changes = SCHEMES[scheme]
        self.shelf = Shelf(scheme, 1, 1, **changes)
        sorter = Sorter(None)
        for seed in range(4):
            sorter.add(self.sent(seed))
        sorter.finish()
        (self.kind,) = self.kinds = sorter.kinds

    def sent(self, seed=0, hertz=0.0, ones=0.5, snr_db=35, **traits):
        make, rng = self.shelf.make, np.random.default_rng(seed)
        bits = (rng.random(make.bits) < ones).astype(int)
        wave = self.shelf.packet(USUAL | traits, bits, make.rate, rng.random() / make.rate)
        count, level = len(wave), 10 ** (-snr_db / 20)
        wave = np.pad(wave * tone(count, hertz / make.rate), QUIET)
        samples = (wave + noise(len(wave), seed, level)).astype(np.complex64)
        edges, rate = (QUIET, QUIET + count), make.rate
        return Transmission(samples, rate, *edges, level**2, 0, self.bandwidth, 0, count, rate)

    def read(self, title, transmission):
        titles = [one.title for one in self.kind.fingerprint.quantities]
        return self.kind.measure(transmission).values[titles.index(title)]


@pytest.fixture(scope="module", params=SCHEMES)
def radio(request):
    return Radio(request.param)


def test_each_scheme_gets_its_fingerprint_which_a_model_can_store(radio):
    fingerprint = radio.kind.fingerprint
    assert fingerprint.name == radio.name
    assert from_plain(to_plain(fingerprint)) == fingerprint
    assert len(radio.kind.measure(radio.sent()).values) == len(fingerprint.quantities)


@pytest.mark.parametrize("gain", [1e-6j, -3e4])
def test_level_and_phase_change_nothing(radio, gain):
    t = radio.sent()
    louder = replace(t, samples=t.samples * np.complex64(gain), noise=t.noise * abs(gain) ** 2)
    before, after = radio.kind.measure(t), radio.kind.measure(louder)
    assert np.isfinite(before.values).all()
    assert (abs(after.values - before.values) < 0.3 * np.sqrt(before.variances) + 0.01).all()


def test_the_carrier_is_measured_back(radio):
    moved = radio.read("carrier", radio.sent(hertz=900)) - radio.read("carrier", radio.sent())
    assert moved == pytest.approx(900, abs=25)


def test_bits_move_no_quantity_by_more_than_its_stated_doubt(radio):
    # A transistor's heat does follow the bits, so this one has none.
    first, second = (
        radio.kind.measure(radio.sent(ones=share, warming=-40)) for share in (0.2, 0.8)
    )
    steadiness = np.array([one.steadiness for one in radio.kind.fingerprint.quantities])
    steadiness[radio.kind.carrier] = 1e-6 * Priors().carrier_take_ppm * radio.shelf.make.frequency
    doubts = np.sqrt(first.variances + second.variances + 2 * steadiness**2)
    assert (abs(first.values - second.values) / doubts).max() < 5


@pytest.mark.parametrize(
    ("scheme", "trait", "title", "expected"),
    [
        ("pwm", "clock", "pulse clock", 1e6 * 0.03 / 1.03),
        ("manchester", "clock", "pulse clock", 1e6 * 0.03 / 1.03),
        ("tyre", "clock", "symbol clock", 5000),
        ("fsk4", "clock", "symbol clock", 5000),
        ("psk", "clock", "symbol clock", 5000),
        ("tyre", "deviation", "deviation", 6),
        ("msk", "deviation", "deviation", 6),
        ("voice", "tone", "tone pitch", 2300),
    ],
)
def test_a_trait_is_measured_back(scheme, trait, title, expected):
    radio = Radio(scheme)
    moved = np.mean(
        [
            radio.read(title, radio.sent(seed, **{trait: 1})) - radio.read(title, radio.sent(seed))
            for seed in range(4)
        ]
    )
    assert moved == pytest.approx(expected, rel=0.1)


def test_a_slower_fall_shows_in_the_tail_of_the_mean_pulse():
    radio = Radio("manchester")
    tail = radio.kind.fingerprint.quantities[-1]
    quick, usual, slow = (radio.read(tail.title, radio.sent(fall=one)) for one in (-2, 0, 2))
    assert tail.group == "fall"
    assert quick < usual < slow - tail.steadiness


def test_a_packet_with_no_quiet_a_fade_or_clipping_still_gives_its_carrier(radio):
    t = radio.sent(hertz=500, snr_db=28)
    body = t.samples[t.onset : t.end - 50]
    fade = np.linspace(1, 0.35, len(t.samples), dtype=np.float32)
    away = tone(len(fade), 0.17)  # a receiver clips before the signal is moved to 0 Hz
    for spoiled in (
        replace(t, samples=body, onset=0, end=len(body), noise=np.nan, has_onset=False),
        replace(t, samples=t.samples * fade),
        replace(
            t, samples=(3 * t.samples * away).view("f").clip(-1, 1).view("F") / away, clipped=0.9
        ),
    ):
        assert radio.read("carrier", spoiled) == pytest.approx(radio.read("carrier", t), abs=120)


def test_noise_silence_and_scraps_are_of_no_kind(radio):
    t = radio.sent()
    for samples in (noise(len(t.samples)), 0 * t.samples, np.nan * t.samples):
        assert recognise(radio.kinds, replace(t, samples=samples)) is None
    for count in (0, 1, 2, 30):
        scrap = replace(t, samples=t.samples[QUIET:][:count], onset=0, end=count)
        assert recognise(radio.kinds, scrap) is None


def test_what_a_blend_of_two_makes_fits_by_chance_gets_its_own_fingerprint():
    chirps, sensor = Radio("lora"), Radio("tyre")
    mixed = [radio.sent(seed) for seed in range(6) for radio in (chirps, sensor)]
    blend = SimpleNamespace(measure=lambda t: t.bandwidth == chirps.bandwidth)
    with mock.patch.object(Fsk, "design", return_value=blend):
        assert _design(mixed, ["chirp", "fsk"]).name == "chirp"


def test_a_signal_that_no_other_fingerprint_takes_gives_its_carrier():
    def burst(seed, hertz):
        wave = np.convolve(noise(20_000, seed), np.hanning(21), "same") * tone(
            20_000, hertz / 250e3
        )
        samples = (wave + noise(20_000, 99 + seed, 0.03)).astype(np.complex64)
        return Transmission(samples, 250e3, 0, 20_000, 1e-3, 0, 35e3, 0, 20_000, 250e3)

    sorter = Sorter(None)
    for seed, hertz in enumerate([0, 0, 4000]):
        sorter.add(burst(seed, hertz))
    sorter.finish()
    assert [kind.fingerprint.name for kind in sorter.kinds] == ["plain"]
    carriers = [one.measurement.values[0] for one in sorter.heard]
    assert carriers == pytest.approx([0, 0, 4000], abs=400)


def test_a_crystal_clock_does_not_follow_the_mix_of_long_and_short_spaces():
    rng = np.random.default_rng(0)

    def train(ones):
        spaces = np.where(rng.random(150) < ones, 4.03e-3, 1.95e-3)
        edges = np.cumsum(np.r_[0, np.c_[np.full(150, 0.49e-3), spaces].ravel()[:-1]])
        return edges + rng.normal(0, 2e-6, len(edges))

    rhythm = Rhythm.design([train(0.5) for _ in range(8)])
    few, many = (
        np.mean([rhythm.measure(train(one)).slowness[0] for _ in range(8)]) for one in (0.1, 0.9)
    )
    assert abs(few - many) < 10e-6


def test_narrowing_keeps_the_signal_and_scales_the_noise():
    samples = tone(40_000, 0.004) + noise(40_000, level=0.5)
    t = narrowed(Transmission(samples, 250e3, 0, 40_000, 0.25, 0, 5e3, 0, 40_000, 250e3), 25e3)
    assert t.rate == 25e3
    assert np.var(t.samples - tone(len(t.samples), 0.04)) == pytest.approx(t.noise, rel=0.1)


@given(st.integers(1, 60), st.integers(0, 150))
def test_the_series_agree_with_plain_numpy(count, length):
    samples, half = noise(count, count), length // 2
    values = samples.real.astype(float)
    means = [values[max(0, n - half) : n + half + 1].mean() for n in range(count)]
    assert smoothed(values, length) == pytest.approx(means)
    assert sums_between(values, np.array([-3, count + 3])) == pytest.approx(values.sum())
    assert phase_of(samples) == pytest.approx(
        np.unwrap(np.angle(samples)) - np.angle(samples[0]), abs=1e-4
    )


def test_crossings_fall_between_samples():
    places, first_rises = crossings(np.sin((np.arange(200) - 20.3) * np.pi / 50), 0, 0.4)
    assert first_rises
    assert places == pytest.approx([20.3, 70.3, 120.3, 170.3], abs=0.05)
