"""What the benchmarks share. Each takes the folder of research data and tools as `--shared`."""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

import shapebeam

SHAPEBEAM = (sys.executable, "-m", "shapebeam")
_SCRATCH = tempfile.TemporaryDirectory(prefix="shapebeam-")


@dataclass(frozen=True)
class Bench:
    shared: Path
    work: Path
    """Keeps generated inputs between runs."""

    def data(self, name: str) -> Path:
        return self.shared / "data" / f"{name}.zip"

    def collection(self, name: str) -> Path:
        """One of the research sets, ingested with default settings."""
        if not (path := Path(_SCRATCH.name, name)).exists():
            shapebeam.ingest(self.data(name), path)
        return path

    def archive(self, count: int) -> Path:
        path = self.work / f"{count}.tar"
        if not path.exists():
            timed(sys.executable, self.shared / "tools/make_archive.py", path.with_suffix(".part"), count)
            path.with_suffix(".part").rename(path)
        return path

    def fresh(self, name: str) -> Path:
        shutil.rmtree(self.work / name, ignore_errors=True)
        return self.work / name


def main(*parts: Callable[[Bench], None]) -> None:
    """Run the parts named on the command line, or all."""
    named = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    parser.add_argument("parts", nargs="*", help=" ".join(named))
    parser.add_argument("--shared", type=Path, default=Path("../shared"))
    parser.add_argument("--work", type=Path, default=Path(tempfile.gettempdir(), "shapebeam-benchmarks"))
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    for name in arguments.parts or named:
        named[name](Bench(arguments.shared.resolve(), arguments.work.resolve()))


def show(what: str, *figures: object) -> None:
    print(f"{what:<66}", *(f"{figure:.4g}" if isinstance(figure, float) else figure for figure in figures), flush=True)


def timed(*command: object) -> float:
    """Seconds for a whole process."""
    started = time.perf_counter()
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if result.returncode:
        raise RuntimeError(result.stderr)
    return time.perf_counter() - started


@contextmanager
def served(collection: object, *options: str) -> Iterator[tuple[httpx.Client, psutil.Process]]:
    """A client of `shapebeam serve`, and its process."""
    command = [*SHAPEBEAM, "serve", str(collection), "--port", "0", *options]
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            with httpx.Client(base_url=server.stderr.readline().split()[-1], trust_env=False, timeout=900) as client:
                yield client, server
        finally:
            server.kill()


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The fastest of a few calls, after one to warm up."""
    times = []
    for _ in range(repeats + 1):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times[1:])


def peak_memory(command: Sequence[object]) -> tuple[float, float]:
    """The greatest summed PSS of a process and its descendants in GB, and its seconds."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        try:
            peak = max(peak, sum(one.memory_full_info().pss for one in (process, *process.children(recursive=True))))
        except psutil.Error:
            continue
        time.sleep(0.25)
    if process.returncode:
        raise RuntimeError(f"{command} failed")
    return peak / 1e9, time.perf_counter() - started
