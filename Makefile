PYTHON ?= python3
PYTHONS ?= python3.11 python3.13
ARM_PYTHON ?= 3.12
BIN := .venv/bin
COMMAND_TESTS := $(addprefix tests/,analysis cli plot report tables test_docs.py)
ONLY_LIBRARY := $(addprefix --ignore=,tests/dask $(COMMAND_TESTS))

.PHONY: demo test test-library test-command test-dask lint test-bounds test-installs test-arm docs bench

demo: .venv/installed
	$(BIN)/julei cluster examples/penguins.csv --report report.html

# The three parts can run side by side: make --jobs=2 test
test: test-library test-command test-dask

test-library: .venv/installed-dev
	$(BIN)/pytest $(ONLY_LIBRARY)

test-command: .venv/installed-dev
	$(BIN)/pytest $(COMMAND_TESTS)

test-dask: .venv/installed-dev
	$(BIN)/pytest tests/dask

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Every index and vector access of the kernels is checked. Tests of files, pages and other processes add nothing here.
test-bounds: .venv/installed-dev
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -m "not subprocess" $(ONLY_LIBRARY)

# PYTHONS are names or paths of interpreters. The first must be old enough for the lowest dependencies.
test-installs: .venv-installs/installed
	.venv-installs/bin/python -m tests.installs $(PYTHONS)

# Small fits give the same bits on an emulated ARM processor. This needs Linux, qemu-user and micromamba.
# The first run compiles for about seven minutes.
test-arm: .venv/installed .venv-arm/installed
	$(BIN)/python -m tests.arm qemu-aarch64 -cpu neoverse-n1 -L .venv-arm/aarch64-conda-linux-gnu/sysroot \
		-E PYTHONPATH=src:.venv-arm/packages .venv-arm/bin/python

# Writes docs/reference/ from the docstrings.
docs: .venv/installed-dev
	$(BIN)/python -m docs.generate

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

.venv-arm/installed: pyproject.toml | $(BIN)/python
	rm -rf .venv-arm
	micromamba create --yes --quiet --prefix $(CURDIR)/.venv-arm --platform linux-aarch64 --channel conda-forge \
		python=$(ARM_PYTHON) 'sysroot_linux-aarch64>=2.28'
	$(BIN)/python -m pip install --quiet --no-compile --target .venv-arm/packages --python-version $(ARM_PYTHON) \
		--platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 --only-binary :all: .
	touch $@
