"""The network: a tuner, the fixed statistics, an extractor and a classifier."""

import copy
import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..dsp import Moments, as_floats, normalize
from ..errors import InputError
from ..settings import ARCHITECTURES
from .phase_blind import Envelopes
from .statistics import Statistics
from .tensor_moments import tensor_moments

_CACHED_SAMPLES = 1 << 18  # a batch of statistics that stays in the processor's cache


class DomainNorm(nn.Module):
    """Batch norm that can keep the source, a batch's first half, apart from the target.

    The scale and shift are shared. The target's statistics are the ones that serve.
    """

    def __init__(self, norm: nn.Module) -> None:
        super().__init__()
        self.served = norm
        self.source: nn.Module | None = None

    def separate(self) -> None:
        self.source = copy.deepcopy(self.served)
        self.source.weight, self.source.bias = self.served.weight, self.served.bias

    def forward(self, x: Tensor) -> Tensor:
        if self.source is None or not self.training:
            return self.served(x)
        source, target = x.chunk(2)
        return torch.cat([self.source(source), self.served(target)])


def _wrap_norms(module: nn.Module) -> nn.Module:
    for name, child in module.named_children():
        is_norm = isinstance(child, nn.modules.batchnorm._BatchNorm)
        setattr(module, name, DomainNorm(child) if is_norm else _wrap_norms(child))
    return module


class Whiten(nn.Module):
    """Turns statistics into directions of unit spread within an emitter, best separated first."""

    centre: Tensor
    basis: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(size))
        self.register_buffer("basis", torch.eye(size))

    def forward(self, x: Tensor) -> Tensor:
        x = (x - self.centre) @ self.basis
        # Noise keeps the layers above from memorising directions that only hold scatter.
        return x + torch.randn_like(x) if self.training else x


class Convolutions(nn.Sequential):
    """1xk 2-D convolutions, channels last: in both runtimes the fast form of a Conv1d."""

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.unsqueeze(1).permute(0, 3, 1, 2)).mean((2, 3))


class _LargerOfPairs(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor) -> Tensor:
        first, second = x[..., :-1:2], x[..., 1::2]
        context.shape = x.shape
        context.save_for_backward(second - first)
        return torch.maximum(first, second)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        to_second = torch.ops.aten.threshold_backward(gradient, *context.saved_tensors, 0)
        result = gradient.new_empty(context.shape[:1] + context.shape[2:] + context.shape[1:2])
        result = result.permute(0, 3, 1, 2)
        result[..., -1] = 0  # an odd length leaves one sample without a pair
        result[..., 1::2] = to_second
        torch.sub(gradient, to_second, out=result[..., :-1:2])
        return result


class PairPool(nn.Module):
    """Max-pooling by two. PyTorch's own keeps 64-bit indices, which slows training on a CPU."""

    def forward(self, x: Tensor) -> Tensor:
        return _LargerOfPairs.apply(x) if self.training else nn.functional.max_pool2d(x, (1, 2))


class _Planar(nn.Module):
    """Gives a user's extractor the (batch, channels, samples) that Conv1d takes."""

    def __init__(self, extractor: nn.Module) -> None:
        super().__init__()
        self.extractor = copy.deepcopy(extractor)

    def forward(self, x: Tensor) -> Tensor:
        return self.extractor(x.transpose(1, 2)).flatten(1)


def _convolution(inputs: int, outputs: int, kernel: int, stride: int = 1) -> list[nn.Module]:
    layer = nn.Conv2d(inputs, outputs, (1, kernel), (1, stride), (0, kernel // 2), bias=False)
    return [layer, nn.BatchNorm2d(outputs)]


def _extractor(arch: str, channels: int, statistics: int) -> nn.Module:
    layers: list[nn.Module] = []
    if arch == "default":
        dense = nn.Linear(statistics, 128, bias=False)
        return nn.Sequential(Whiten(statistics), dense, nn.BatchNorm1d(128), nn.ReLU())
    if arch == "paper-a":
        for filters, kernel in ((32, 7), (64, 5), (64, 3), (128, 3)):
            # Pooling before the ReLU gives the same result with half the ReLUs.
            layers += [*_convolution(channels, filters, kernel), PairPool(), nn.ReLU()]
            channels = filters
    elif arch == "paper-b":
        for depth, filters in enumerate((16, 16, 32, 32, 32, 32, 64, 64, 64, 64)):
            layers += [
                *_convolution(channels, filters, 3 if depth else 7, 2 - depth % 2),
                nn.ReLU(),
            ]
            channels = filters
    elif arch == "phase-blind":
        layers, channels = [Envelopes(channels, 32, 9, 2), nn.BatchNorm2d(32)], 32
        for filters, stride in ((64, 1), (64, 2), (128, 1)):
            layers += [*_convolution(channels, filters, 3, stride), nn.ReLU()]
            channels = filters
    else:
        raise InputError(f"there is no architecture {arch!r}; use {', '.join(ARCHITECTURES)}")
    return Convolutions(*layers).to(memory_format=torch.channels_last)


class FrontEnd(nn.Module):
    """The part that is not learned. `tuning`, in cycles per sample, is moved to 0 Hz."""

    cosine: Tensor
    sine: Tensor
    swap: Tensor

    def __init__(self, window: int, real: bool, tuning: float = 0.0) -> None:
        super().__init__()
        self.window, self.real, self.tuning = window, real, tuning
        self.moments = Moments(window, real, tuning)
        self.statistics = Statistics(self.moments, dc=-tuning)
        angle = 2 * np.pi * tuning * np.arange(window)[:, None].repeat(2, 1)
        swap = np.kron(np.eye(math.gcd(window, 8)), [[0, -1], [1, 0]])
        for name, value in (("cosine", np.cos(angle)), ("sine", np.sin(angle)), ("swap", swap)):
            self.register_buffer(name, torch.tensor(value, dtype=torch.float32), persistent=False)

    def tune(self, x: Tensor) -> Tensor:
        if not self.tuning:
            return x
        swapped = (x.reshape(-1, len(self.swap)) @ self.swap).reshape(-1, self.window, 2)
        return x * self.cosine + swapped * self.sine

    def forward(self, windows: Tensor) -> Tensor:
        """The moments of normalised windows, where `self.moments` cannot run."""
        return tensor_moments(self.tune(windows), self.moments)

    @torch.no_grad()
    def measure(self, windows: np.ndarray) -> np.ndarray:
        """The statistics of windows as they were cut."""
        size = max(1, _CACHED_SAMPLES // self.window)
        result = np.empty((len(windows), self.statistics.size))
        for start in range(0, len(windows), size):
            moments = self.moments(normalize(windows[start : start + size]))
            result[start : start + size] = self.statistics(torch.from_numpy(moments)).numpy()
        return result


class Network(nn.Module):
    """`extractor` gives the papers' shallow features, and `classifier` their deep ones."""

    def __init__(self, arch: str | nn.Module, front: FrontEnd, emitters: int) -> None:
        super().__init__()
        self.arch = arch if isinstance(arch, str) else "custom"
        self.front = front
        channels, size = 1 if front.real else 2, front.statistics.size
        extractor = _extractor(arch, channels, size) if isinstance(arch, str) else _Planar(arch)
        self.extractor = _wrap_norms(extractor).eval()
        probe = torch.zeros((2, size) if self.on_statistics else (2, front.window, channels))
        self.width = self.extractor(probe).shape[1]
        self.classifier = nn.Sequential(
            nn.Linear(self.width, 64), nn.ReLU(), nn.Linear(64, emitters)
        )

    @property
    def on_statistics(self) -> bool:
        return self.arch == "default"

    @property
    def convolutional(self) -> bool:
        """Whether it is one of ours on samples, which take windows of any length."""
        return isinstance(self.extractor, Convolutions)

    def inputs(self, windows: np.ndarray, statistics: np.ndarray | None = None) -> Tensor:
        """What the extractor takes. Nothing before it is learned, so this is computed once."""
        if self.on_statistics:
            return torch.from_numpy(
                self.front.measure(windows) if statistics is None else statistics
            ).float()
        return self.front.tune(torch.from_numpy(as_floats(normalize(windows))))

    @torch.no_grad()
    def features(self, inputs: Tensor) -> tuple[np.ndarray, np.ndarray]:
        """Shallow features and logits, as they are when served."""
        self.eval()
        device = next(self.classifier.parameters()).device
        batches = inputs.split(4096 if self.on_statistics else 16)
        shallow = torch.cat([self.extractor(batch.to(device)) for batch in batches])
        return shallow.cpu().numpy(), self.classifier(shallow).cpu().numpy()

    def forward(self, windows: Tensor, moments: Tensor) -> tuple[Tensor, Tensor]:
        """From normalised windows and their moments to logits and statistics."""
        statistics = self.front.statistics(moments)
        inputs = statistics if self.on_statistics else self.front.tune(windows)
        return self.classifier(self.extractor(inputs)), statistics
