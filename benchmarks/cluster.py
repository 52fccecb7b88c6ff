"""A cluster that is started with Dask's own commands, as docs/deployment.md says, against local workers."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import distributed

from benchmarks.common import SHAPEBEAM, Bench, main, show, timed
from benchmarks.s3 import free_port
from shapebeam.pipelines.engines.runner import available_cores

_DEPLOY = Path(__file__).parent.parent / "deploy"
_ON_LOOPBACK = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"


@contextmanager
def _cluster(folder: Path) -> Iterator[list[object]]:
    """The options that send a job to it, once all its workers are there."""
    timed(_DEPLOY / "make-keys.sh", folder)
    (settings := folder / "dask.yaml").write_text(
        (_DEPLOY / "dask.yaml").read_text().replace("/tls/", f"{folder}/tls/")
    )
    ca, cert, key = (str(folder / "tls" / name) for name in ("ca.crt", "tls.crt", "tls.key"))
    port, count = free_port(), available_cores()
    address = f"tls://127.0.0.1:{port}"

    def start(*arguments: object) -> subprocess.Popen[bytes]:
        command = [sys.executable, "-m", "dask", *map(str, arguments), *_ON_LOOPBACK]
        return subprocess.Popen(command, env=os.environ | {"DASK_CONFIG": str(settings)}, stderr=subprocess.DEVNULL)

    with (
        start("scheduler", "--protocol", "tls", "--port", port) as scheduler,
        start("worker", address, "--nworkers", count, "--nthreads", 1, "--memory-limit", 0) as workers,
    ):
        try:
            security = distributed.Security(tls_ca_file=ca, tls_client_cert=cert, tls_client_key=key)
            with distributed.Client(address, security=security) as client:
                client.wait_for_workers(count, timeout=60)
            yield ["--scheduler", address, "--tls-ca", ca, "--tls-cert", cert, "--tls-key", key]
        finally:
            workers.terminate()
            scheduler.terminate()


def ingest(bench: Bench) -> None:
    def seconds(*options: object) -> float:
        return timed(*SHAPEBEAM, "ingest", bench.archive(20_000), "--out", bench.fresh("out"), *options)

    local = seconds()
    with _cluster(bench.fresh("keys")) as options:
        first, second = seconds(*options), seconds(*options)
    show("20,000 images: local workers, a cluster's first job, its second", local, first, second)


if __name__ == "__main__":
    main(ingest)
