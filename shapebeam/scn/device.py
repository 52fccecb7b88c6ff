"""Where the networks run, and in which precision."""

import torch

from shapebeam.errors import ShapebeamError


def choose_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise ShapebeamError("--device cuda was asked for, but PyTorch finds no usable GPU")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def fast_precision(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware multiplies in it. Emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))
    return torch.bfloat16 if native else torch.float32


def mixed_precision(device: torch.device, precision: torch.dtype | None = None) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=(precision or fast_precision(device)) == torch.bfloat16)
