"""How the trainer draws its batches."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from .augment import Spread, perturb_inputs

Batch = tuple[Tensor, Tensor]  # inputs, with the target's after the source's; the source's labels


@dataclass(frozen=True)
class Batches:
    """`crop` is the samples kept of each row, from a start drawn for each batch; 0 keeps all."""

    source: Tensor
    labels: Tensor
    target: Tensor | None
    size: int  # rows of each domain
    spread: Spread | None = None  # within which every row is changed anew, in both domains

    def shuffled(self, steps: int, rng: Generator, crop: int = 0) -> Iterator[Batch]:
        """Every row comes once before any comes again."""
        rows = [np.resize(rng.permutation(count), (steps, self.size)) for count in self._counts()]
        return self._gathered(*rows, rng=rng, crop=crop)

    def even(self, steps: int, rng: Generator, crop: int = 0) -> Iterator[Batch]:
        """Every batch has one row from each `size`th part of the rows.

        Rows come in order of recording, so each batch hears every recording about equally. Shuffled
        batches differ in their mix of emitters, which an alignment would take for drift.
        """
        parts, shape = np.arange(self.size), (steps, self.size)
        rows = [
            (parts * count + rng.integers(count, size=shape)) // self.size
            for count in self._counts()
        ]
        return self._gathered(*rows, rng=rng, crop=crop)

    def _counts(self) -> tuple[int, int]:
        return len(self.source), len(self.source if self.target is None else self.target)

    def _gathered(self, *rows: np.ndarray, rng: Generator, crop: int) -> Iterator[Batch]:
        spare = self.source.shape[1] - crop if crop else 0
        for ours, theirs in zip(*rows, strict=True):
            start = int(rng.integers(spare + 1)) if spare > 0 else 0
            kept = slice(start, start + crop if crop else None)
            inputs = self.source[ours, kept]
            if self.target is not None:
                inputs = torch.cat([inputs, self.target[theirs, kept]])
            if self.spread:
                inputs = perturb_inputs(inputs, self.spread, rng)
            yield inputs, self.labels[ours]
