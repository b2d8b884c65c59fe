"""The fixed front end: statistics of a window that do not depend on its carrier phase.

Three families, each taken over 16-sample frames:

- the spectrum, the envelope's, and a few long lags: filter ripple, path and coarse carrier;
- the cross-spectrum of x(|x|²-1) with x: the amplifier's distortion and spectral regrowth;
- the spectral lines of x(|x|²-1), x², x²(|x|²-1) and x⁴: carrier leak, IQ imbalance and the
  fine carrier.

The heavy steps are matrix products, which is what ONNX Runtime does fastest.
"""

import numpy as np
import torch
from torch import Tensor, nn

FRAME = 16
_MAX_FRAMES = 256  # longer windows are averaged in parts, over which a carrier stays coherent
_SPECTRUM_LAGS, _CROSS_LAGS, _ENVELOPE_LAGS = range(1, 15), range(-6, 7), range(12)
_LONG_LAGS, _LONG_PRODUCTS = (1, 2, 3, 4, 6, 8), 512  # in frames; and samples behind each
_LINE_ORDERS = (1, 2, 2, 4)
_CARRIER_TURNS = np.array([0.5, 1, 2, 4, 8, 16])  # of each phasor across the carrier grid
# Products of the four lines from which the carrier's phase cancels, as exponents of each.
_PHASE_PRODUCTS = (
    (0, -1, 1, 0),
    (0, 2, 0, -1),
    (0, 0, 2, -1),
    (-2, 1, 0, 0),
    (-2, 0, 1, 0),
    (4, 0, 0, -1),
)

CARRIER_COLUMNS = slice(0, 2 * len(_CARRIER_TURNS))
LINE_HEIGHT_COLUMNS = slice(CARRIER_COLUMNS.stop, CARRIER_COLUMNS.stop + len(_LINE_ORDERS))
# These vary smoothly with the carrier, as those of the lines do not.
SMOOTH_COLUMNS = slice(
    LINE_HEIGHT_COLUMNS.stop + len(_LINE_ORDERS) + 2 * len(_PHASE_PRODUCTS), None
)
SMOOTH = SMOOTH_COLUMNS, SMOOTH_COLUMNS  # their block of a covariance


def _lag(lag: int) -> np.ndarray:
    return np.eye(FRAME, k=lag) / (FRAME - abs(lag))


def _bands() -> list[np.ndarray]:
    time = np.arange(FRAME)
    taper = np.sin(np.pi * (time + 1) / (FRAME + 1)) ** 2
    filters = taper / np.linalg.norm(taper) * np.exp(-2j * np.pi * np.outer(time, time) / FRAME)
    return [np.outer(taps, taps.conj()) for taps in filters]


def _readout(weights: list[np.ndarray], imaginary: bool = True) -> np.ndarray:
    """Maps a real product of interleaved frames to the sums of weight[i, j] a[i] conj(b[j])."""
    columns = np.stack([np.kron(weight, [[1, -1j], [1j, 1]]).ravel() for weight in weights], 1)
    return np.c_[columns.real, columns.imag] if imaginary else columns.real


def _product(a: tuple[Tensor, Tensor], b: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
    return a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]


class Statistics(nn.Module):
    second: Tensor
    cross: Tensor
    envelope: Tensor
    long: Tensor
    lines: Tensor
    phasors: Tensor
    factors: Tensor
    weights: Tensor

    def __init__(self, window: int, dc: float = 0.0) -> None:
        """`dc` is where the receiver's 0 Hz now lies, in cycles per sample."""
        super().__init__()
        self.window = window
        self.parts = -(-(window // FRAME) // _MAX_FRAMES)
        self.frames = frames = window // FRAME // self.parts
        self.bins = min(128, frames)
        self.carriers = (np.arange(self.bins) - self.bins // 2) / (4 * FRAME * frames)
        self.carrier_rates = 2 * np.pi * _CARRIER_TURNS * 4 * FRAME * frames / self.bins

        self.long_lags = [lag for lag in _LONG_LAGS if 2 * lag <= frames]
        self.long_rows = rows = int(np.clip(_LONG_PRODUCTS // frames, 2, FRAME))

        lags = _readout([_lag(lag) for lag in _SPECTRUM_LAGS])
        cross = [_readout(_bands()), _readout([_lag(lag) for lag in _CROSS_LAGS])]
        # Time counts from the middle, so a line between two bins keeps its phase.
        time = FRAME * (np.arange(frames) - (frames - 1) / 2)
        transforms = []
        for order in _LINE_ORDERS:
            turn = np.exp(-2j * np.pi * order * np.outer(time, self.carriers)) / (FRAME * frames)
            if order < 4:
                # The receiver's own imbalance, and Eq. 3, each put a false line at its 0 Hz.
                false = np.exp(2j * np.pi * order * dc * time)
                turn -= np.outer(false.conj(), false @ turn) / frames
            # The imaginary parts arrive as IQ for x² and Re(x²)IQ for x⁴, short of this factor.
            transforms.append(
                np.block([[turn.real, turn.imag], [-order * turn.imag, order * turn.real]])
            )
        angles = np.outer(self.carriers, self.carrier_rates)
        constants = {
            "second": np.c_[_readout(_bands(), imaginary=False), lags] / frames,
            "cross": np.concatenate(cross, 1) / frames,
            "envelope": np.stack([_lag(lag).ravel() for lag in _ENVELOPE_LAGS], 1) / frames,
            "long": _readout([np.eye(rows) / rows]) / (frames - self.long_lags[-1]),
            "lines": np.stack(transforms),
            "phasors": np.c_[np.cos(angles), np.sin(angles)],
            "factors": self._factors(),
            "weights": np.stack([np.eye(4)[np.flatnonzero(row)[0]] for row in _PHASE_PRODUCTS], 1),
        }
        for name, value in constants.items():
            self.register_buffer(name, torch.tensor(value, dtype=torch.float32), persistent=False)
        self.size = self(torch.ones(1, window, 2)).shape[1]

    @staticmethod
    def _factors() -> np.ndarray:
        """Picks the five factors of each product from the lines' phasors and a trailing 1."""
        picks = np.zeros((9, 5, 2, len(_PHASE_PRODUCTS)))
        for column, exponents in enumerate(_PHASE_PRODUCTS):
            lines = np.repeat(np.arange(4), np.abs(exponents))
            picks[8, len(lines) :, 0, column] = 1
            for factor, line in enumerate(lines):
                picks[2 * line, factor, 0, column] = 1
                picks[2 * line + 1, factor, 1, column] = np.sign(exponents[line])
        return picks.reshape(9, -1)

    def forward(self, windows: Tensor) -> Tensor:
        """From normalised windows, (batch, samples, 2), to (batch, size)."""
        frames, used = self.frames, self.parts * self.frames * FRAME
        rows = (windows[:, :used] if used < self.window else windows).reshape(-1, frames, 2 * FRAME)
        columns = rows.transpose(1, 2)
        x = columns.reshape(-1, FRAME, 2, frames)
        i, q = x.split(1, dim=2)
        ii, qq, iq = i * i, q * q, i * q
        power, square = ii + qq, ii - qq
        excess = power - 1
        distortion = x * excess

        second = (columns @ rows).flatten(1) @ self.second
        spectrum, lags = second.split([FRAME, 2 * len(_SPECTRUM_LAGS)], dim=1)
        spectrum = spectrum.clamp(min=0) + 1e-5
        cross = (distortion.reshape(-1, 2 * FRAME, frames) @ rows).flatten(1) @ self.cross
        coherence, cross_lags = cross.split([2 * FRAME, 2 * len(_CROSS_LAGS)], dim=1)
        level = spectrum.sqrt()
        envelope = excess.reshape(-1, FRAME, frames)
        envelope = (envelope @ envelope.transpose(1, 2)).flatten(1) @ self.envelope

        fourth = (square * square).sum(1) - 4 * (iq * iq).sum(1)
        sums = [
            distortion.sum(1),
            torch.cat([square.sum(1), iq.sum(1)], 1),
            torch.cat([(square * excess).sum(1), (iq * excess).sum(1)], 1),
            torch.cat([fourth, (square * iq).sum(1)], 1),
        ]
        spectra = torch.cat([line.flatten(1) @ self.lines[n] for n, line in enumerate(sums)], 1)
        parts = [
            *self._read_lines(spectra),
            spectrum.log(),
            lags,
            coherence / torch.cat([level, level], 1),
        ]
        features = torch.cat([*parts, cross_lags, envelope, self._read_long_lags(columns)], 1)
        return (
            features.reshape(-1, self.parts, features.shape[1]).mean(1)
            if self.parts > 1
            else features
        )

    def _read_long_lags(self, columns: Tensor) -> Tensor:
        """These resolve the tones of FSK, and see the cyclic prefix of OFDM."""
        some, span = columns[:, : 2 * self.long_rows], self.frames - self.long_lags[-1]
        later = torch.cat([some[:, :, lag : lag + span] for lag in self.long_lags], 1)
        products = (later @ some[:, :, :span].transpose(1, 2)).reshape(-1, len(self.long))
        return (products @ self.long).reshape(-1, 2 * len(self.long_lags))

    def _read_lines(self, spectra: Tensor) -> list[Tensor]:
        """Finds the carrier that best explains all four spectra, and reads each one there."""
        heights = (spectra * spectra).reshape(-1, 4, 2, self.bins).sum(2)
        floors = heights.mean(2, keepdim=True) + 1e-12
        belief = torch.softmax((0.5 / floors).transpose(1, 2) @ heights, dim=2)
        height = ((heights * belief).sum(2) + 1e-12).sqrt()
        value = (spectra.reshape(-1, 8, self.bins) * belief).sum(2)
        unit = (value.reshape(-1, 4, 2) / height.unsqueeze(2)).flatten(1)
        factors = (unit @ self.factors[:8] + self.factors[8]).split(len(_PHASE_PRODUCTS), dim=1)
        product = (height @ self.weights) * factors[0], (height @ self.weights) * factors[1]
        for index in range(2, len(factors), 2):
            product = _product(product, (factors[index], factors[index + 1]))
        return [belief.flatten(1) @ self.phasors, height, floors.flatten(1).log(), *product]

    def retune(self, features: np.ndarray, shift: float) -> np.ndarray:
        """The features after a small carrier shift, of which only the fine carrier's notice."""
        cosines, sines = np.split(features[:, CARRIER_COLUMNS], 2, axis=1)
        turned = (cosines + 1j * sines) * np.exp(1j * shift * self.carrier_rates)
        return np.c_[turned.real, turned.imag, features[:, CARRIER_COLUMNS.stop :]]
