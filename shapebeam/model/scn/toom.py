"""SCN's transposed convolution in a quarter of the multiplications.

It is a product of two polynomials in x and y: a 4 x 4 input and a 3 x 3 kernel. After Toom and Cook, both
are evaluated at 6 x 6 points, multiplied there and interpolated, which takes 36 multiplications for each
pair of channels instead of 144.
"""

from functools import cache

import torch
from torch import Tensor

_POINTS = torch.tensor([0, 1, -1, 2, -0.5], dtype=torch.float64)  # And infinity.


def _evaluation(terms: int) -> Tensor:
    """From a polynomial's coefficients to its six values."""
    return torch.cat([_POINTS[:, None] ** torch.arange(terms), torch.eye(terms)[-1:]])


def _both_axes(matrix: Tensor) -> Tensor:
    return torch.kron(matrix.contiguous(), matrix.contiguous())


# The kernel takes the awkward factors. What is left are small dyadic fractions, exact in any precision.
_inverse = torch.linalg.inv(_evaluation(6))
_scales = torch.cat([_inverse[-2, :-1], torch.ones(1)])
_KERNEL = _both_axes(_evaluation(3) * _scales[:, None])
INTERPOLATION_OF_AN_AXIS = _inverse / _scales
INTERPOLATION = _both_axes(INTERPOLATION_OF_AN_AXIS)
"""From the 36 products to the 6 x 6 output pixels."""
EVALUATION_OF_AN_AXIS = _evaluation(4)
"""From four input pixels to their values at the six points."""
MAY_BE_NEGATIVE = (_both_axes(EVALUATION_OF_AN_AXIS) < 0).any(1)
"""For each of the 36 points, whether the value of an input that has passed a ReLU can be."""


def kernel_values(weight: Tensor) -> Tensor:
    """(in, out, 3, 3) to (36, in, out)."""
    with torch.autocast(weight.device.type, enabled=False):
        return (_KERNEL.to(weight) @ weight.reshape(-1, 9).T).view(36, *weight.shape[:2])


def input_values(grid: Tensor) -> Tensor:
    """(n, in, 4, 4) to (36, n, in)."""
    pixels = grid.permute(2, 3, 0, 1).reshape(16, -1)
    return (_input_matrix(grid.device, grid.dtype) @ pixels).view(36, len(grid), -1)


@cache
def _input_matrix(device: torch.device, dtype: torch.dtype) -> Tensor:
    with torch.inference_mode(False):  # Training uses it too.
        return _both_axes(EVALUATION_OF_AN_AXIS).to(device, dtype)
