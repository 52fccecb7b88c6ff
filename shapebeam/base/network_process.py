"""A process that runs the networks for several workers, and the way to it.

It is a program of its own, as a forked process cannot use CUDA. The first worker that needs it starts it, and it
ends when the last one has gone. It listens on a Unix socket in a private folder, and both sides must prove that
they know the key which is kept there.
"""

import os
import pickle
import secrets
import socket
import stat
import subprocess
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing import AuthenticationError
from multiprocessing.connection import Connection, answer_challenge, deliver_challenge, wait
from pathlib import Path

from shapebeam.base.allocator import keep_freed_memory
from shapebeam.base.errors import ShapebeamError

_started: list[subprocess.Popen[bytes]] = []


def connect(folder: Path, count: int) -> Connection:
    """To one of the folder's `count` processes, which workers are given in turn."""
    with _locked(folder), socket.socket(socket.AF_UNIX) as ours:
        key_file, turn_file = folder / "key", folder / "turn"
        if not (key_file.exists() and key_file.stat().st_size):
            key_file.write_bytes(secrets.token_bytes(32))
        with turn_file.open("a") as turns:  # Its length counts the workers that have come.
            address = folder / f"{turns.tell() % count}.socket"
            turns.write(".")
        try:
            ours.connect(str(address))
        except (FileNotFoundError, ConnectionRefusedError):
            _start(address, ours)
        connection, key = Connection(ours.detach()), key_file.read_bytes()
    answer_challenge(connection, key)
    deliver_challenge(connection, key)
    return connection


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    import fcntl

    folder.mkdir(0o700, exist_ok=True)
    found = folder.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise ShapebeamError(f"{folder} must be a folder that only this user can open; delete it, or set TMPDIR")
    with (folder / "lock").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _start(address: Path, first_worker: socket.socket) -> None:
    """The socket listens before the process exists, so workers can queue while it starts."""
    _started[:] = [process for process in _started if process.poll() is None]
    address.unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(address))
        listener.listen(socket.SOMAXCONN)
        first_worker.connect(str(address))
        command = [sys.executable, "-P", "-m", __name__, str(listener.fileno()), str(address.with_name("key"))]
        settings = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        _started.append(subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=[listener.fileno()], env=settings))


def _serve(listener: socket.socket, key: bytes) -> None:
    """One request at a time, so that the card's memory holds one step of this process."""
    from shapebeam.base.gpu_errors import GpuError

    workers: list[Connection] = []
    while ready := wait([listener, *workers], None if workers else 0):
        for worker in [worker for worker in workers if worker in ready]:
            try:
                result, error = _outcome(worker.recv_bytes())
                if isinstance(error, GpuError):
                    # After most of CUDA's errors only a new process can use the card, so the worker must start one.
                    listener.close()
                worker.send((result, error))
            except (OSError, EOFError):
                workers.remove(worker)
                worker.close()
            if listener.fileno() < 0:
                return
        if listener in ready:
            with suppress(OSError, EOFError, AuthenticationError):
                workers.append(_admitted(listener, key))


def _admitted(listener: socket.socket, key: bytes) -> Connection:
    connection = Connection(listener.accept()[0].detach())
    deliver_challenge(connection, key)
    answer_challenge(connection, key)
    return connection


def _outcome(request: bytes) -> tuple[object, Exception | None]:
    """The result of a worker's call, or its error."""
    try:
        return pickle.loads(request)(), None
    except Exception as error:
        return None, _portable(error)


def _portable(error: Exception) -> Exception:
    """A copy that can be sent. A bug keeps its traceback as a note."""
    try:
        copy: Exception = pickle.loads(pickle.dumps(error))
    except Exception:
        copy = RuntimeError(repr(error))
    if not isinstance(copy, ShapebeamError):
        copy.add_note("".join(traceback.format_exception(error)))
    return copy


if __name__ == "__main__":
    keep_freed_memory()
    with suppress(KeyboardInterrupt), socket.socket(fileno=int(sys.argv[1])) as inherited:
        _serve(inherited, Path(sys.argv[2]).read_bytes())
