#!/bin/sh
# Run a command on Dataflow:  deploy/dataflow.sh ingest gs://bucket/archives --out gs://bucket/shapes
# IMAGE is built from Dockerfile.dataflow and pushed where the project can pull it.
# This machine needs Beam's libraries for Google Cloud:  pip install '.[dataflow]'
set -eu
exec shapebeam "$@" --runner DataflowRunner \
  --beam-option=--project="${PROJECT:?}" \
  --beam-option=--region="${REGION:?}" \
  --beam-option=--temp_location="${TEMP_LOCATION:?}" \
  --beam-option=--sdk_container_image="${IMAGE:?}" \
  --beam-option=--sdk_location=container \
  --beam-option=--number_of_worker_harness_threads=1 \
  --beam-option=--max_num_workers="${MAX_WORKERS:-32}" \
  --beam-option=--no_use_public_ips
