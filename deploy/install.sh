#!/bin/sh
# What the images share: the package, its compiled loops, Dask's settings and a user without privileges.
set -eu
pip install --no-cache-dir --constraint /src/constraints.txt "/src${EXTRAS:+[$EXTRAS]}"
NUMBA_CACHE_DIR=/var/cache/shapebeam python -c "import shapebeam.pipelines.engines.preload"
install -D -m 644 /src/deploy/dask.yaml /etc/shapebeam/dask.yaml
useradd --uid 10001 --create-home shapebeam
chown -R shapebeam /var/cache/shapebeam
