# For processors. From the repository's root:  docker build -f deploy/Dockerfile -t shapebeam .
FROM python:3.11-slim-bookworm

COPY constraints.txt /tmp/
RUN pip install --no-cache-dir --index-url https://download.pytorch.org/whl/cpu "$(grep '^torch==' /tmp/constraints.txt)"

ARG EXTRAS=heic,segmenter
COPY . /src
RUN /src/deploy/install.sh

ENV NUMBA_CACHE_DIR=/var/cache/shapebeam DASK_CONFIG=/etc/shapebeam/dask.yaml
USER 10001
WORKDIR /home/shapebeam
CMD ["shapebeam", "--help"]
