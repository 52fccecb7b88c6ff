#!/bin/sh
# Make an authority and one certificate for a cluster:  deploy/make-keys.sh FOLDER
# The authority's key is not kept, so no other certificate can ever be signed.
set -eu
folder=${1:?name a new folder for the keys}
mkdir -m 700 "$folder"
cd "$folder"
mkdir tls
key="-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 825"
# shellcheck disable=SC2086
openssl req -x509 $key -subj /CN=shapebeam-authority -addext keyUsage=critical,keyCertSign -keyout ca.key -out tls/ca.crt
# shellcheck disable=SC2086
openssl req -x509 $key -subj /CN=shapebeam -addext basicConstraints=critical,CA:false \
  -CA tls/ca.crt -CAkey ca.key -keyout tls/tls.key -out tls/tls.crt
rm ca.key
# The containers' user must read these. On the host, the folder above keeps everyone else out.
chmod 755 tls
chmod 644 tls/*
