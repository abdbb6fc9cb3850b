# `make race` and `make test` need only Python 3.14 or later: they build .venv from uv.lock.
# CatBoost needs the release in .python-version, so that one is taken where it is installed.
PYTHON ?= $(shell python$$(cat .python-version) -c "import sys; print(sys.executable)" 2>/dev/null || echo python3)
UV_VERSION := $(shell awk '/^name = "uv"$$/ { getline; gsub(/"/, ""); print $$3 }' uv.lock)
SYNC := UV_PROJECT_ENVIRONMENT=.venv .venv/bin/uv sync --frozen --compile-bytecode --python .venv/bin/python

.PHONY: race test quick image-test lint setup extras links

race: setup
	.venv/bin/racecourse run heuristics

# Two at a time, since many slow tests start processes on every core. A file's tests share servers.
# Only the tests that fit against the clock have the machine to themselves.
test: quick
	OMP_NUM_THREADS=1 .venv/bin/pytest -m "slow and not budgeted and not image" -n 2 --dist loadfile --no-loadscope-reorder
	.venv/bin/pytest -m budgeted

# One thread for each test process, since there is a process for each core.
quick: extras
	OMP_NUM_THREADS=1 .venv/bin/pytest -m "not slow" -n auto -q

# Builds docker/Dockerfile and races in it. It needs root, buildah, mmdebstrap and iproute2.
image-test: setup
	.venv/bin/pytest -m image tests/deployment

lint: extras
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports
	.venv/bin/uv lock --check

setup: .venv/installed

# XGBoost and CatBoost, which the tests need and a race does not.
extras: .venv/extras

.venv/extras: .venv/installed
	$(SYNC) --all-extras
	touch $@

.venv/installed: pyproject.toml uv.lock | .venv/bin/uv links
	$(SYNC) --inexact
	.venv/bin/python -m compileall -q racecourse flows tasks
	touch $@

# A checkout without symlinks, such as some unpacked zip files, has plain files in their place.
links:
	@for name in flows tasks; do test -d racecourse/$$name || ln -sf ../$$name racecourse || exit; done

.venv/bin/uv:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 14) or sys.exit("racecourse needs Python 3.14 or later. Name one: make PYTHON=python3.14")'
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --disable-pip-version-check uv==$(UV_VERSION)
