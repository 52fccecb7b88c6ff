"""Where the networks run, and in which precision."""

import logging
from functools import cache

import torch

from shapebeam.base.errors import ShapebeamError


def choose_device(name: str) -> torch.device:
    problem = None if name == "cpu" else _gpu_problem()
    if name == "cuda" and problem:
        raise ShapebeamError(f"--device cuda was asked for, but {problem}")
    return torch.device("cpu" if name == "cpu" or problem else "cuda")


@cache
def _gpu_problem() -> str | None:
    """A card may be too old for PyTorch's build, or filled by other workers. Only using it tells."""
    if not torch.cuda.is_available():
        return "PyTorch finds no usable GPU"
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
    return torch.bfloat16 if native else torch.float32


def mixed_precision(device: torch.device, precision: torch.dtype | None = None) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=(precision or fast_precision(device)) == torch.bfloat16)
