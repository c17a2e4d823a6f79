PYTHON ?= python3
PYTHONS ?= python3.11 python3.13
BIN := .venv/bin

.PHONY: demo test lint test-bounds test-installs bench

demo: .venv/installed
	$(BIN)/julei cluster examples/penguins.csv -k 3 --method kmeans --truth species --report demo.html

test: .venv/installed-dev
	$(BIN)/pytest

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Every index and vector access of the kernels is checked. Tests of files, pages and other processes add nothing here.
test-bounds: .venv/installed-dev
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -m "not subprocess" $(addprefix --ignore=tests/,analysis cli dask plot report tables test_docs.py)

# PYTHONS are names or paths of interpreters. The first must be old enough for the lowest dependencies.
test-installs: .venv-installs/installed
	.venv-installs/bin/python -m tests.installs $(PYTHONS)

# ROWS="K1 V4" picks rows. The benchmarks set up an environment of their own.
bench:
	$(PYTHON) -m benchmarks $(ROWS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@ .venv/installed

.venv-installs/installed:
	$(PYTHON) -m venv .venv-installs
	.venv-installs/bin/python -m pip install --quiet openpyxl uv
	touch $@
