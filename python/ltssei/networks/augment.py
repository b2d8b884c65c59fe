"""Changes that the world makes to a signal: paths, carriers, noise and other hardware."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps

import numpy as np
import torch
from torch import Tensor

from ..dsp import FRAME, as_floats

ECHOES = 4  # a sample apart


@dataclass(frozen=True)
class Spread:
    """The largest deviation of each change. Most draws are milder."""

    echo: float = 0.0  # of each multipath tap's parts, against a direct path of 1
    carrier: float = 0.0  # cycles per sample
    noise: float = 0.0  # amplitude, against a signal of 1
    hardware: float = 0.0  # IQ imbalance, carrier leak and amplifier distortion
    mildest: float = 0.1  # share of the above in the mildest draws


TIMING = Spread()  # only the carrier's phase and where the window starts


def on_complex(change: Callable[..., Tensor]) -> Callable[..., np.ndarray]:
    """Gives `change` unit-power complex rows. Real rows go through their analytic signal."""

    @wraps(change)
    def wrapped(windows: np.ndarray, *arguments: object) -> np.ndarray:
        real = not np.iscomplexobj(windows)
        if real:
            from scipy.signal import hilbert

            windows = hilbert(windows).astype(np.complex64)
        x = torch.from_numpy(windows)
        x = x / torch.view_as_real(x).flatten(1).norm(dim=1, keepdim=True) * x.shape[1] ** 0.5
        x = change(x, *arguments)
        return (x.real if real else x).contiguous().numpy()

    return wrapped


def _column(values: np.ndarray) -> Tensor:
    dtype = torch.complex64 if np.iscomplexobj(values) else torch.float32
    return torch.tensor(values, dtype=dtype).reshape(-1, 1)


def convolve(x: Tensor, taps: np.ndarray, delays: np.ndarray | None = None) -> Tensor:
    """Filters each row by its row of `taps`, and starts it `delays` samples later.

    A filter's run-in would splash across the spectrum, where it would outweigh a fingerprint.
    So only whole frames of true output are kept, and the first of them fill the row again.
    """
    length, span = x.shape[1], taps.shape[1] - 1
    if delays is not None:
        x = x.unfold(1, length - FRAME + 1, 1)[torch.arange(len(x)), torch.from_numpy(delays)]
    kept = (x.shape[1] - span) // FRAME * FRAME
    y = x[:, span : span + kept] * _column(taps[:, 0])
    for lag in range(1, span + 1):
        if taps[:, lag].any():
            y.addcmul_(x[:, span - lag : span - lag + kept], _column(taps[:, lag]))
    return torch.cat([y[:, : length - filled] for filled in range(0, length, kept)], 1)


def rotate(x: Tensor, carriers: np.ndarray, phases: np.ndarray) -> Tensor:
    angle = 2 * np.pi * (_column(carriers) * torch.arange(x.shape[1]) + _column(phases))
    return x * torch.complex(angle.cos(), angle.sin())


def add_noise(x: Tensor, levels: np.ndarray, rng: np.random.Generator) -> Tensor:
    generator = torch.Generator().manual_seed(int(rng.integers(1 << 62)))
    if not levels.any():
        return x
    return x + _column(levels) * torch.randn(x.shape, dtype=x.dtype, generator=generator)


@on_complex
def perturb(x: Tensor, runs: np.ndarray, spread: Spread, rng: np.random.Generator) -> Tensor:
    """Changes the rows of one run alike. Under any spread, one seed gives the same timing."""
    _, run = np.unique(runs, return_inverse=True)
    count = run.max() + 1

    def strength(largest: float) -> np.ndarray:
        return largest * spread.mildest ** rng.random((count, 1))

    def gaussians(largest: float, width: int) -> np.ndarray:
        return (strength(largest) * (rng.normal(size=(count, width, 2)) @ [1, 1j]))[run]

    delays = rng.integers(FRAME, size=count)[run] if x.shape[1] >= 8 * FRAME else None
    phases = rng.random(len(x))
    image, leak, cubic = (_column(part) for part in gaussians(spread.hardware, 3).T)
    if spread.hardware:
        x = (
            x
            + image * x.conj()
            + leak
            + cubic * x * (x.real.square() + x.imag.square()).clamp(max=3)
        )
    x = convolve(x, np.c_[np.ones(len(x)), gaussians(spread.echo, ECHOES)], delays)
    x = rotate(x, gaussians(spread.carrier, 1).real, phases)
    return add_noise(x, (strength(spread.noise) * (rng.random((count, 1)) < 0.5))[run], rng)


def perturb_inputs(inputs: Tensor, spread: Spread, rng: np.random.Generator) -> Tensor:
    """Gives each of (rows, samples, 1 or 2 parts) a change of its own, and keeps its power."""
    rows = inputs[..., 0] if inputs.shape[2] == 1 else torch.view_as_complex(inputs)
    changed = torch.from_numpy(as_floats(perturb(rows.numpy(), np.arange(len(rows)), spread, rng)))
    before, after = (one.norm(dim=(1, 2), keepdim=True) for one in (inputs, changed))
    return (changed * (before / after)).nan_to_num()
