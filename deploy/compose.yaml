# A Dask cluster on one host. docs/deployment.md has the steps. No port is published.
name: shapebeam

x-node: &node
  image: shapebeam
  build: {context: .., dockerfile: deploy/Dockerfile}
  cap_drop: [ALL]
  volumes:
    - ${KEYS:?set KEYS to the folder from make-keys.sh}/tls:/tls:ro
    - ${ARCHIVES:?set ARCHIVES to the folder of sources}:/archives:ro
    - ${COLLECTIONS:?set COLLECTIONS to a folder that user 10001 can write}:/collections

services:
  scheduler:
    <<: *node
    command: dask scheduler --protocol tls --no-dashboard --dashboard-address 127.0.0.1:0
    restart: unless-stopped
  worker:
    <<: *node
    command: dask worker tls://scheduler:8786 --nworkers ${WORKERS:-4} --nthreads 1 --memory-limit 0 --no-dashboard --dashboard-address 127.0.0.1:0
    depends_on: [scheduler]
    restart: unless-stopped
  shapebeam:
    <<: *node
    entrypoint: [shapebeam]
    depends_on: [worker]
    profiles: [job]
