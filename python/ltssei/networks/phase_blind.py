"""A first layer that no carrier phase can change."""

import torch
from torch import Tensor, nn

_FLOOR = 1e-6  # of power, so that the root has a gradient at zero


class Envelopes(nn.Module):
    """The magnitudes of learned complex filters, on (batch, 1 or 2 parts, 1, samples).

    Later layers can still compare two filters' phases, since those show in their sum's magnitude.
    """

    def __init__(self, parts: int, filters: int, taps: int, stride: int) -> None:
        super().__init__()
        self.parts, self.stride = parts, stride
        taper = torch.hann_window(taps + 2, periodic=False)[1:-1] / taps**0.5
        self.weight = nn.Parameter(torch.randn(2 * filters, 1, 1, taps) * taper)

    def forward(self, x: Tensor) -> Tensor:
        weight: Tensor = self.weight
        if self.parts == 2:
            real, imaginary = weight.chunk(2)
            weight = torch.cat([weight, torch.cat([-imaginary, real])], 1)
        real, imaginary = nn.functional.conv2d(x, weight, stride=(1, self.stride)).chunk(2, 1)
        return (real * real + imaginary * imaginary + _FLOOR).sqrt()
