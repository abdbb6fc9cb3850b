#!/bin/sh
# Write .env, beside this file, with a random password for each server of the compose stack.
set -eu

file=$(dirname "$0")/.env
# PostgreSQL keeps the password that it first started with.
if [ -e "$file" ]; then
    echo "$file exists, and is left as it is." >&2
    exit 0
fi

umask 077
for server in POSTGRES PREFECT S3; do
    echo "${server}_PASSWORD=$(od -An -N20 -tx1 /dev/urandom | tr -d ' \n')"
done >"$file"
echo "Wrote $file."
