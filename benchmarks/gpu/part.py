"""The list of parts, and the program that runs one of them."""

import sys
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from benchmarks.gpu.trial import Trial

_FAILED, _MISSED, _UNAVAILABLE = 1, 10, 11
OUTCOMES = {0: "passed", _MISSED: "MISSED its target", _UNAVAILABLE: "NOT RUN"}


class Part(NamedTuple):
    module: str
    seconds: int
    """After which it is stopped. Together they stay under ten minutes."""


PARTS = {
    "agreement": Part("networks", 70),  # The first part also compiles Numba's loops.
    "scn": Part("networks", 35),
    "cutting": Part("networks", 45),
    "segmenter": Part("networks", 55),
    "training": Part("networks", 50),
    "memory": Part("memory", 45),
    "masks": Part("jobs", 70),
    "photos": Part("jobs", 60),
    "ingest": Part("jobs", 150),
}


def _run(name: str, trial: Trial) -> int:
    try:
        import torch

        if trial.device == "cuda" and not torch.cuda.is_available():
            print("PyTorch finds no GPU")
            return _UNAVAILABLE
        getattr(import_module(f"benchmarks.gpu.{PARTS[name].module}"), name)(trial)
    except ModuleNotFoundError as error:
        if (error.name or "").startswith(("shapebeam", "benchmarks")):
            raise
        print(f"It needs a package that is not installed: {error}")
        return _UNAVAILABLE
    if trial.has_failed:
        return _FAILED
    return _MISSED if trial.has_missed else 0


if __name__ == "__main__":
    sys.exit(_run(sys.argv[1], Trial(sys.argv[2], Path(sys.argv[3]))))
