"""Reading from an object store in a DataLoader's worker.

A worker is forked, and the store's client does not survive a fork. So a fresh process fetches the files for it.
"""

import pickle
import subprocess
import sys
from collections.abc import Iterator, Sequence

from shapebeam.base.storage import read_bytes


def fetched_apart(locations: Sequence[str]) -> Iterator[bytes]:
    """The files in order. The next one is fetched while this one is used."""
    with subprocess.Popen([sys.executable, "-m", __name__], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as helper:
        assert helper.stdin and helper.stdout
        try:
            pickle.dump(list(locations), helper.stdin)
            helper.stdin.close()
            for _ in locations:
                if isinstance(answer := pickle.load(helper.stdout), OSError):
                    raise answer
                yield answer
        finally:
            helper.kill()


def _serve() -> None:
    for location in pickle.load(sys.stdin.buffer):
        try:
            answer: bytes | OSError = read_bytes(location)
        except OSError as error:
            answer = error
        pickle.dump(answer, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve()
