"""Examples for a network, drawn once. The fixed front end then never runs again."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
import torch

from ..gallery import scatter
from ..model.file import Model
from ..progress import track
from ..signals.windows import Windows
from .augment import TIMING, Spread, perturb
from .changes import Changes
from .networks import FrontEnd, Network

RUN_LENGTH = 8
_SAMPLES_AT_ONCE = 1 << 18


@dataclass(frozen=True)
class Dataset:
    statistics: np.ndarray
    labels: np.ndarray
    runs: np.ndarray  # rows of one run are neighbours, changed alike
    folds: np.ndarray
    windows: np.ndarray  # of no length, unless a network needs the samples

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: np.ndarray) -> "Dataset":
        return Dataset(*(getattr(self, field.name)[rows] for field in fields(self)))

    def __add__(self, other: "Dataset") -> "Dataset":
        other = replace(other, runs=other.runs + self.runs.max(initial=0) + 1)
        return Dataset(
            *(np.concatenate([getattr(self, f.name), getattr(other, f.name)]) for f in fields(self))
        )

    def inputs(self, network: Network) -> torch.Tensor:
        return network.inputs(self.windows, self.statistics)


def as_recorded(
    windows: Windows, front: FrontEnd, folds: np.ndarray, run_length: int, samples: bool = False
) -> Dataset:
    kept = windows.samples if samples else windows.samples[:, :0]
    return Dataset(
        front.measure(windows.samples), windows.labels, windows.runs(run_length), folds, kept
    )


def remembered(model: Model) -> Dataset:
    """The exemplars that a model keeps. They are never held out."""
    statistics, labels, runs = (model.exemplars[name] for name in ("statistics", "labels", "runs"))
    no_samples = np.empty((len(labels), 0), np.float32)
    return Dataset(statistics.astype(float), labels, runs, np.ones_like(labels), no_samples)


def windows_per_emitter(emitters: int) -> int:
    """Windows for each emitter."""
    return int(np.clip(600 * emitters, 4000, 16000 + 100 * emitters)) // emitters


def draw(
    windows: Windows,
    front: FrontEnd,
    spread: Spread,
    per_emitter: int,
    seed: Sequence[int],
    folds: np.ndarray | None = None,
    samples: bool = False,
) -> Dataset:
    """Perturbs runs of each emitter, using all of them before any is used again."""
    rng = np.random.default_rng(seed)
    folds = np.zeros(len(windows), int) if folds is None else folds
    starts = np.flatnonzero(
        np.diff(windows.runs(RUN_LENGTH), prepend=-1) | np.diff(folds, prepend=0)
    )
    lengths = np.diff(starts, append=len(windows))
    chosen = []
    for label in np.unique(windows.labels):
        own = np.flatnonzero(windows.labels[starts] == label)
        chosen += list(
            np.resize(rng.permutation(own), int(np.ceil(per_emitter / lengths[own].mean())))
        )
    at_once = max(1, int(_SAMPLES_AT_ONCE / front.window / lengths.mean()))
    parts = []
    for first in track(range(0, len(chosen), at_once), "Augmenting"):
        batch = chosen[first : first + at_once]
        rows = np.concatenate([starts[run] + np.arange(lengths[run]) for run in batch])
        runs = first + np.repeat(np.arange(len(batch)), lengths[batch])
        changed = perturb(windows.samples[rows], runs, spread, rng)
        kept = changed if samples else changed[:, :0].copy()
        parts.append((front.measure(changed), windows.labels[rows], runs, folds[rows], kept))
    dataset = Dataset(*map(np.concatenate, zip(*parts, strict=True)))
    # A window that is constant but for the few samples that the change dropped.
    dataset.statistics[~np.isfinite(dataset.statistics).all(1)] = np.nanmean(
        dataset.statistics, axis=0
    )
    return dataset


def without_folds(
    windows: Windows,
    network: Network,
    changes: Changes | None,
    seed: Sequence[int],
    run_length: int,
) -> tuple[Dataset, Spread | None]:
    """All of a labelled set as a named method trains on it, and the spread left to the trainer.

    Statistics are changed here, once. Samples are cheap to change at every step,
    which shows a network thousands of paths where one drawing shows it dozens.
    """
    front, folds = network.front, np.zeros(len(windows), int)
    if changes and network.on_statistics:
        size = windows_per_emitter(len(windows.emitters))
        return draw(windows, front, changes.day, size, seed, folds), None
    recorded = as_recorded(windows, front, folds, run_length, not network.on_statistics)
    return recorded, changes.each_step if changes else None


def effects(
    windows: Windows, front: FrontEnd, spreads: Sequence[Spread], seed: int
) -> list[np.ndarray]:
    """The covariance that each spread gives the statistics of a run.

    The same windows are measured with and without it, so that their own scatter cancels.
    """
    per_emitter = 1600 // len(np.unique(windows.labels)) + 1
    before, *changed = (
        draw(windows, front, one, per_emitter, [seed, 2]) for one in (TIMING, *spreads)
    )
    moves = (
        scatter.group_means(after.statistics - before.statistics, before.runs)[0]
        for after in changed
    )
    return [scatter.second_moment(move) for move in moves]
