"""Checks and measures the GPU path within ten minutes. It makes its own inputs, and needs no network.

Each part runs in a process of its own, so one that fails or lacks a package does not stop the rest. The exit code
is 0 only if every part has passed.
"""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from benchmarks.gpu.part import OUTCOMES, PARTS

_ROOT = Path(__file__).parents[2]
_PROCESSOR_PATIENCE = 4  # Times the seconds that a part has on a card.


def _outcome(name: str, device: str) -> str:
    limit = PARTS[name].seconds * (_PROCESSOR_PATIENCE if device == "cpu" else 1)
    # With the clone on the path, shapebeam need not be installed.
    path = os.pathsep.join(filter(None, [str(_ROOT), os.environ.get("PYTHONPATH")]))
    settings = os.environ | {"PYTHONPATH": path, "HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
    with tempfile.TemporaryDirectory(prefix="shapebeam-", ignore_cleanup_errors=True) as folder:
        command = [sys.executable, "-u", "-m", "benchmarks.gpu.part", name, device, folder]
        process = subprocess.Popen(command, env=settings, start_new_session=True)
        try:
            return OUTCOMES.get(process.wait(limit), "FAILED")
        except subprocess.TimeoutExpired:
            return f"FAILED: not done in {limit} s"
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}. By default all.")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda", help="cpu tries the parts out, small.")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}")
    outcomes = {}
    for name in arguments.parts or PARTS:
        print(f"\n== {name}", flush=True)
        started = time.monotonic()
        outcomes[name] = _outcome(name, arguments.device)
        print(f"{outcomes[name]}, after {time.monotonic() - started:.0f} s", flush=True)
    print("\n== On the GPU" if arguments.device == "cuda" else "\n== On the processor, which says nothing of a GPU")
    for name, outcome in outcomes.items():
        print(f"{name:<12}{outcome}")
    sys.exit(any(outcome != "passed" for outcome in outcomes.values()))


if __name__ == "__main__":
    main()
