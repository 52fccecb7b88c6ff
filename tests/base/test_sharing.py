"""The processes that run the networks for a machine's workers. They are real, and use the processor."""

import os
import socket
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client
from pathlib import Path

import pytest
import torch

from shapebeam import ShapebeamError, UsageError
from shapebeam.base import device, network_process, sharing
from shapebeam.base.gpu_errors import GpuError


def process_id(_):
    return os.getpid()


def fail_once(_, mark):
    if not Path(mark).exists():
        Path(mark).touch()
        raise GpuError("the GPU failed")
    return os.getpid()


@pytest.fixture
def worker(tmp_path_factory, monkeypatch):
    """Makes this process a worker, and returns the folder of its socket."""
    monkeypatch.setattr(sharing, "_link", None)

    def become(setting):
        monkeypatch.setenv(sharing.SETTING, setting)
        sharing.share_networks(str(tmp_path_factory.mktemp("s")))
        return sharing._link and sharing._link._folder

    return become


def test_a_process_answers_only_its_workers_is_replaced_after_a_fault_and_ends_with_them(worker, tmp_path):
    folder = worker("1")
    first = sharing.run_network(process_id, "cpu")
    assert first != os.getpid()
    assert folder.stat().st_mode & 0o777 == 0o700

    with pytest.raises(AuthenticationError):
        Client(str(folder / "0.socket"), authkey=b"another key")
    with pytest.raises(ValueError, match="invalid literal"):
        sharing.run_network(int, "cpu")
    assert sharing.run_network(process_id, "cpu") == first

    assert sharing.run_network(fail_once, "cpu", tmp_path / "mark") != first
    sharing._link._connection.close()
    assert [process.wait(30) for process in network_process._started] in ([0], [0, 0])


def test_a_process_that_keeps_dying_ends_the_job(worker, monkeypatch):
    worker("1")
    monkeypatch.setattr("sys.executable", "false")
    with pytest.raises(GpuError, match="was lost"):
        sharing.run_network(process_id, "cpu")


def test_workers_are_spread_over_no_more_processes_than_allowed(tmp_path_factory, monkeypatch):
    listeners = []

    def listen(address, first_worker):
        listeners.append(socket.create_server(str(address), family=socket.AF_UNIX))
        first_worker.connect(str(address))

    monkeypatch.setattr(network_process, "_start", listen)
    for handshake in ("answer_challenge", "deliver_challenge"):
        monkeypatch.setattr(network_process, handshake, lambda *_: None)
    folder = tmp_path_factory.mktemp("s") / "private"
    for _ in range(6):
        network_process.connect(folder, 2).close()
    assert len(listeners) == 2
    for listener in listeners:
        with listener:
            listener.setblocking(False)
            for _ in range(3):
                listener.accept()[0].close()


def test_a_folder_that_others_can_open_is_refused(worker):
    folder = worker("1")
    folder.mkdir()
    folder.chmod(0o755)
    with pytest.raises(ShapebeamError, match="only this user"):
        sharing.run_network(process_id, "cpu")


@pytest.mark.parametrize("setting", ["", "0"])
def test_workers_on_the_processor_run_their_own_networks(setting, worker):
    worker(setting)
    assert sharing.run_network(process_id, "cpu") == os.getpid()


@pytest.mark.parametrize(("answer", "is_shared"), [("cuda", True), ("cpu", False)])
def test_a_worker_asks_whether_the_card_works_and_never_tries_it(answer, is_shared, worker, monkeypatch):
    worker("")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(device, "_gpu_problem", lambda: pytest.fail("the worker made a CUDA context"))
    monkeypatch.setattr(sharing._link, "call", lambda work: answer)
    assert sharing.is_shared("auto") == is_shared
    assert sharing.own_device("auto") == answer


def test_a_bad_setting_is_named(worker):
    with pytest.raises(UsageError, match=sharing.SETTING):
        worker("two")
