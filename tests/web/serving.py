import subprocess
from contextlib import contextmanager

import httpx
from helpers import COMMAND

TRICK = "=1+1<img src=x onerror=alert(1)>"


@contextmanager
def serving(collection, *options):
    """A client of the server, and its process."""
    process = subprocess.Popen(
        [*COMMAND, "serve", collection, "--port", "0", *options], stderr=subprocess.PIPE, text=True
    )
    try:
        with httpx.Client(base_url=process.stderr.readline().split()[-1], trust_env=False, timeout=60) as client:
            yield client, process
    finally:
        process.kill()
        process.wait()
