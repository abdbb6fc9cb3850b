# From the project's root: docker build -f docker/Dockerfile -t racecourse .

# Any Debian with Python 3.14 and pip on the path.
ARG BASE=docker.io/library/python:3.14-slim-trixie
FROM $BASE AS base


FROM base AS build
ENV UV_PROJECT_ENVIRONMENT=/opt/racecourse \
    UV_COMPILE_BYTECODE=1 \
    UV_NO_CACHE=1 \
    UV_PYTHON_DOWNLOADS=never \
    PIP_DISABLE_PIP_VERSION_CHECK=1
RUN pip install --no-cache-dir uv==0.14.1
WORKDIR /src
COPY pyproject.toml uv.lock ./
RUN uv sync --locked --no-dev --no-install-project
COPY . .
RUN uv sync --locked --no-dev --no-editable


FROM base
# LightGBM needs libgomp. Tini reaps what a killed fit leaves behind.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends curl libgomp1 tini \
    && rm -rf /var/lib/apt/lists/*

ARG UID=1000
RUN useradd --create-home --no-log-init --uid "$UID" racecourse \
    && install --directory --owner racecourse /studies /var/lib/racecourse
COPY --from=build /opt/racecourse /opt/racecourse
USER $UID

ENV PATH=/opt/racecourse/bin:$PATH \
    HOME=/home/racecourse \
    RACECOURSE_HOME=/var/lib/racecourse \
    PYTHONUNBUFFERED=1 \
    DO_NOT_TRACK=1 \
    PREFECT_SERVER_ANALYTICS_ENABLED=false \
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY=false
# A scheduler's HTTP port serves nothing but a health check.
ENV DASK_DISTRIBUTED__SCHEDULER__HTTP__ROUTES="['distributed.http.health']"

# The AutoML tools to build now and not at their first use: "all", or names with spaces between.
ARG AUTOML=""
RUN if [ -n "$AUTOML" ]; then UV_NO_CACHE=1 racecourse prepare ${AUTOML#all}; fi \
    && rm -rf "$HOME/.cache/racecourse/conda"

WORKDIR /studies
ENTRYPOINT ["tini", "--"]
CMD ["racecourse", "--help"]
