"""What macOS and Windows need that Linux does not. Neither of them is tested.

On macOS the wheels of PyTorch, FAISS and scikit-learn each bring a `libomp.dylib`, and a process that starts two
copies crashes. The loader looks for a library's file name in DYLD_LIBRARY_PATH first, so with PyTorch's folder
there, all three get one copy. It reads that variable only when a program starts.
"""

import os
import shlex
import sys
import warnings
from importlib.util import find_spec
from pathlib import Path

_SEARCH_PATH = "DYLD_LIBRARY_PATH"
_RESTARTED = "SHAPEBEAM_RESTARTED"
WINDOWS_NOTE = (
    "shapebeam is untested on Windows. Jobs run in one process there, and the OpenMP libraries of PyTorch and FAISS "
    "may clash (OMP: Error #15). Under WSL 2 it runs as on Linux."
)


def is_windows() -> bool:
    return sys.platform == "win32"


def restart_with_one_openmp() -> None:
    """For the command line. Workers inherit the setting."""
    # A hardened interpreter drops the variable, and would otherwise be restarted for ever.
    if (folder := _missing_openmp_folder()) and _RESTARTED not in os.environ:
        folders = os.pathsep.join(filter(None, [folder, os.environ.get(_SEARCH_PATH)]))
        settings = os.environ | {_SEARCH_PATH: folders, _RESTARTED: "1"}
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], settings)


def warn_of_two_openmps() -> None:
    """For someone else's program, which is not ours to restart."""
    if folder := _missing_openmp_folder():
        setting = f"{_SEARCH_PATH}={shlex.quote(folder)}"
        warnings.warn(f"on macOS, PyTorch and FAISS may crash unless Python is started with {setting}", stacklevel=2)


def _missing_openmp_folder() -> str | None:
    """PyTorch's folder of libraries, if it holds an OpenMP runtime that the loader has not been told of."""
    is_mac = sys.platform == "darwin"
    if not (is_mac and (torch := find_spec("torch")) and torch.origin):
        return None
    folder = Path(torch.origin).with_name("lib")
    is_known = str(folder) in os.environ.get(_SEARCH_PATH, "").split(os.pathsep)
    return str(folder) if (folder / "libomp.dylib").exists() and not is_known else None
