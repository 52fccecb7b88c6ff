"""Telling a GPU's errors from those of an input. PyTorch raises most of them as a plain RuntimeError."""

import torch

from shapebeam.base.errors import ShapebeamError

# cuBLAS and cuDNN take memory outside PyTorch's allocator, and say in their own words that there was none.
_NO_MEMORY = (
    "CUDA error: out of memory",
    "CUDA driver error: out of memory",
    "CUBLAS_STATUS_ALLOC_FAILED",
    "CUBLAS_STATUS_NOT_INITIALIZED",
    "CUDNN_STATUS_ALLOC_FAILED",
    "CUDNN_STATUS_INTERNAL_ERROR",
    "CUDNN_STATUS_NOT_INITIALIZED",
    "unable to find an engine",
)
_FAULTS = "CUDA error", "CUDA driver error", "CUBLAS_STATUS", "CUDNN_STATUS", "cuDNN"


class GpuError(ShapebeamError):
    """The card failed. No input is to blame, so this ends a job and never becomes a failure row."""


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, torch.OutOfMemoryError) or any(words in str(error) for words in _NO_MEMORY)


def as_gpu_error(error: BaseException) -> GpuError | None:
    """None for an error that is not the card's."""
    if is_out_of_memory(error):
        return GpuError("the GPU is out of memory; end other programs that use it, or give --device cpu")
    if isinstance(error, torch.AcceleratorError) or any(words in str(error) for words in _FAULTS):
        first_line = str(error).partition("\n")[0]
        return GpuError(f"the GPU failed ({first_line}); run it again, or give --device cpu")
    return None
