"""What is done on macOS and Windows, as far as Linux can show it."""

import os
import sys
from types import SimpleNamespace

import pytest

from shapebeam import ShapebeamError
from shapebeam.base import systems
from shapebeam.pipelines.engines.in_process import InProcess
from shapebeam.pipelines.engines.runner import Runner
from shapebeam.schemas.options import RunOptions


def pretend(system, monkeypatch):
    monkeypatch.setattr(systems, "sys", SimpleNamespace(**vars(sys) | {"platform": system}))


@pytest.mark.filterwarnings("error")
def test_on_macos_the_command_restarts_once_with_pytorchs_openmp_first(tmp_path, monkeypatch):
    pretend("darwin", monkeypatch)
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/libomp.dylib").touch()
    monkeypatch.setattr(systems, "find_spec", lambda _: SimpleNamespace(origin=tmp_path / "__init__.py"))
    monkeypatch.setattr(os, "environ", {"DYLD_LIBRARY_PATH": "/theirs"})
    restarts = []
    monkeypatch.setattr(os, "execve", lambda program, arguments, settings: restarts.append(settings))
    with pytest.warns(UserWarning, match="DYLD_LIBRARY_PATH="):
        systems.warn_of_two_openmps()

    systems.restart_with_one_openmp()
    os.environ.update(restarts[0])
    assert os.environ["DYLD_LIBRARY_PATH"] == f"{tmp_path}/lib:/theirs"
    systems.warn_of_two_openmps()
    del os.environ["DYLD_LIBRARY_PATH"]  # As a hardened interpreter does.
    systems.restart_with_one_openmp()
    assert len(restarts) == 1


def test_on_windows_jobs_stay_in_process_and_the_first_message_says_so(monkeypatch, cli):
    pretend("win32", monkeypatch)
    runner = Runner(RunOptions(workers=4))
    runner.isolate()
    assert isinstance(runner.engine_for([100.0, 100.0]), InProcess)
    with pytest.raises(ShapebeamError, match="WSL"):
        Runner(RunOptions(runner="dask")).engine_for([])
    assert cli("--help").err.startswith("Note: shapebeam is untested on Windows")
