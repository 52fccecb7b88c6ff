"""Where the networks run, and in which precision."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache

import torch

from shapebeam.base.errors import ShapebeamError
from shapebeam.base.gpu_errors import as_gpu_error
from shapebeam.base.systems import warn_of_two_openmps

warn_of_two_openmps()


def choose_device(name: str) -> torch.device:
    if not may_use_gpu(name):
        return torch.device("cpu")
    problem = _gpu_problem()
    if name == "cuda" and problem:
        raise ShapebeamError(f"--device cuda was asked for, but {problem}")
    return torch.device("cpu" if problem else "cuda")


def kind_of_device(name: str) -> str:
    return choose_device(name).type


def may_use_gpu(name: str) -> bool:
    """As far as can be told without making a CUDA context, which takes the card's memory."""
    if name == "cuda" and not torch.cuda.is_available():
        raise ShapebeamError("--device cuda was asked for, but PyTorch finds no usable GPU")
    return name != "cpu" and torch.cuda.is_available()


@cache
def _gpu_problem() -> str | None:
    """A card may be too old for PyTorch's build, or filled by other programs. Only using it tells."""
    try:
        torch.ones(1, device="cuda").add(1).item()
    except RuntimeError as error:
        problem = f"the GPU cannot be used: {str(error).splitlines()[0]}"
        logging.getLogger("shapebeam").warning(problem)
        return problem
    return None


def fast_precision(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware multiplies in it. Emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))
        native &= torch.backends.cpu.get_cpu_capability() != "AVX2"  # ATEN_CPU_CAPABILITY may hold a processor back.
    return torch.bfloat16 if native else torch.float32


def mixed_precision(device: torch.device, precision: torch.dtype | None = None) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=(precision or fast_precision(device)) == torch.bfloat16)


@contextmanager
def running_on(device: torch.device) -> Iterator[None]:
    """Around all that uses a device. Products are summed in float32, and the card's errors become a `GpuError`."""
    try:
        with _full_sums if device.type == "cuda" else nullcontext():
            yield
    except RuntimeError as error:
        if gpu_error := as_gpu_error(error):
            raise gpu_error from None
        raise


class _FullSums:
    """cuBLAS may add a product's partial sums in bfloat16. Toom-Cook subtracts large terms, and would magnify that.

    PyTorch's switch holds for the whole program, so it is put back when the last of our threads has left.
    """

    def __init__(self) -> None:
        self._lock, self._users, self._before = threading.Lock(), 0, (True, True)

    def __enter__(self) -> None:
        matmul = torch.backends.cuda.matmul
        with self._lock:
            if not self._users:
                self._before = (
                    matmul.allow_bf16_reduced_precision_reduction,
                    matmul.allow_bf16_reduced_precision_reduction_split_k,
                )
                matmul.allow_bf16_reduced_precision_reduction = False
            self._users += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = self._before


_full_sums = _FullSums()
