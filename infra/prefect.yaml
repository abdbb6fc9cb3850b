# The nightly flow on a Prefect work pool whose workers have racecourse installed.
# See docs/deployment.md.
#
#   export RACECOURSE_STUDY=s3://bucket/studies/sales.toml RACECOURSE_STORE=s3://bucket/store
#   prefect --no-prompt deploy --prefect-file infra/prefect.yaml --all

name: racecourse

# The flow is imported from the installed package, so there is no code to fetch.
pull: []

deployments:
  - name: racecourse
    description: Rereads a study and its data, races what changed, and says what moved.
    entrypoint: racecourse.flows.nightly.nightly
    parameters:
      # Absolute paths or URLs, since each run starts in an empty folder.
      study: "{{ $RACECOURSE_STUDY }}"
      store: "{{ $RACECOURSE_STORE }}"
      # A Dask scheduler's address. With none, each run starts a cluster where it runs.
      cluster: null
    schedules:
      - cron: "0 2 * * *"
        timezone: UTC
    # No concurrency_limit: Prefect ends a run that cannot renew its lease during an outage.
    work_pool:
      name: racecourse
      job_variables:
        env:
          DO_NOT_TRACK: "1"
          PREFECT_SERVER_ANALYTICS_ENABLED: "false"
          PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY: "false"
