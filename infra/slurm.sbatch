#!/bin/bash
# One run on a Dask cluster that lasts as long as the job. See docs/deployment.md.
# Submit it from a folder that all nodes share, with racecourse's environment active:
#
#   sbatch --nodes=4 infra/slurm.sbatch STUDY [OPTIONS OF racecourse run]
#
#SBATCH --job-name=racecourse
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --mem=24G
#SBATCH --time=12:00:00

set -euo pipefail

: "${1:?Name a study, as for racecourse run.}"
head=${HEAD_ADDRESS:-${SLURMD_NODENAME:?Submit this script with sbatch.}}
cores=${SLURM_CPUS_PER_TASK:?Submit it with --cpus-per-task.}
# The first node also holds the driver, the scheduler and Prefect. All nodes offer the same.
memory=$((${SLURM_MEM_PER_NODE:?Submit it with --mem.} - 4096))
if ((memory < 1024)); then
    echo "Submit it with --mem=5G or more: 4G on each node are kept from the fits." >&2
    exit 2
fi

shared=$(mktemp -d "$PWD/.racecourse-job-XXXXXX")
scratch=$(mktemp -d)
services=()

clean_up() {
    kill "${services[@]}" 2>/dev/null || true
    # Workers leave with their scheduler. If srun is killed first, it logs that as an error.
    if [[ -n ${workers:-} ]]; then
        timeout 20 tail --pid="$workers" --follow /dev/null || kill "$workers" || true
    fi
    wait
    rm -rf "$shared" "$scratch"
}
trap clean_up EXIT

# await PID NAME COMMAND...: try the command until it succeeds, for as long as the process lives.
await() {
    local deadline=$((SECONDS + 600))
    until "${@:3}" &>/dev/null; do
        if ! kill -0 "$1" 2>/dev/null || ((SECONDS > deadline)); then
            echo "$2 did not start." >&2
            exit 1
        fi
        sleep 0.2
    done
}

export DO_NOT_TRACK=1 PREFECT_SERVER_ANALYTICS_ENABLED=false
export PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY=false DASK_LOGGING__DISTRIBUTED=warning

# A scheduler runs the code of whoever reaches it. So each end of each connection must hold this
# job's key, which only its owner can read.
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 365 \
    -subj /CN=racecourse -keyout "$shared/key.pem" -out "$shared/cert.pem"
export DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION=True
export DASK_DISTRIBUTED__COMM__TLS__CA_FILE=$shared/cert.pem
for role in SCHEDULER WORKER CLIENT; do
    export "DASK_DISTRIBUTED__COMM__TLS__${role}__CERT=$shared/cert.pem"
    export "DASK_DISTRIBUTED__COMM__TLS__${role}__KEY=$shared/key.pem"
done

# Workers report to Prefect, and cannot reach a server that the driver embeds on its loopback.
if [[ -z ${PREFECT_API_URL:-} ]]; then
    port=$(python -c 'from distributed.utils import open_port; print(open_port())')
    PREFECT_API_AUTH_STRING=racecourse:$(openssl rand -hex 20)
    export PREFECT_API_AUTH_STRING PREFECT_API_URL=http://$head:$port/api
    PREFECT_HOME=$scratch PREFECT_SERVER_API_AUTH_STRING=$PREFECT_API_AUTH_STRING \
        prefect --no-prompt server start --host="$head" --port="$port" --no-ui >/dev/null &
    prefect=$!
    services+=("$prefect")
fi

DASK_DISTRIBUTED__SCHEDULER__HTTP__ROUTES='[]' \
    dask scheduler --protocol=tls --host="$head" --port=0 --scheduler-file="$scratch/scheduler" \
    --no-dashboard --dashboard-address=127.0.0.1:0 &
services+=($!)
await $! "The Dask scheduler" test -s "$scratch/scheduler"
address=$(grep -o -m 1 'tls://[^"]*' "$scratch/scheduler")

# The run goes on if a node is lost.
srun --export=ALL --ntasks-per-node=1 --cpus-per-task="$cores" --kill-on-bad-exit=0 --wait=0 \
    racecourse worker "$address" --cores="$cores" --memory="${memory}MiB" &
workers=$!
await "$workers" "The workers" python -c \
    'import sys, distributed; distributed.Client(sys.argv[1]).wait_for_workers(1, 10)' "$address"
if [[ -n ${prefect:-} ]]; then
    await "$prefect" "The Prefect server" curl --fail --noproxy '*' "$PREFECT_API_URL/health"
fi

racecourse run "$@" --cluster="$address"
