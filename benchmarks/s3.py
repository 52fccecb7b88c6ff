"""An S3 server on loopback, with dummy keys, for benchmarks and tests."""

import os
import select
import socket
import socketserver
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from unittest import mock

import boto3

from shapebeam.base import storage


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Relay(socketserver.ThreadingTCPServer):
    """Stands before the server, and hangs up on everyone while it is `down`."""

    daemon_threads, down, request_queue_size = True, False, 128

    def __init__(self, port: int) -> None:
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        self.port = port
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def finish_request(self, client: Any, _: Any) -> None:
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while (ready := select.select([client, server], [], [])[0][0]) and not self.down:
                if not (data := ready.recv(1 << 20)):
                    return
                (server if ready is client else client).sendall(data)


@contextmanager
def local_s3() -> Iterator[Any]:
    """A client, with its `relay`, of a server that has the bucket `bucket`. Child processes find the same."""
    relay = Relay(free_port())
    endpoint = f"http://127.0.0.1:{relay.server_address[1]}"
    settings = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")} | {
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_METADATA_ENDPOINT": endpoint,
        "AWS_ALLOW_HTTP": "true",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(relay.port)]
    with (
        mock.patch.dict(os.environ, settings, clear=True),
        subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server,
    ):
        storage._bucket.cache_clear()
        try:
            while server.poll() is None and not answers(relay.port):
                time.sleep(0.05)
            client = boto3.client("s3", endpoint_url=endpoint)
            client.create_bucket(Bucket="bucket")
            client.relay = relay
            yield client
        finally:
            server.kill()
            relay.shutdown()
            storage._bucket.cache_clear()
