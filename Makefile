PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraints constraints.txt
TYPED ?= build/typed

.PHONY: demo test test-slow test-servers lint types layout tables matrix matrix-check repeats problems soak explore-faults
.PHONY: real-results bench bench-audit bench-reference bench-stores pins

demo: $(VENV)/.core
	$(BIN)/ragcanary demo $(if $(FAULT),--fault $(FAULT))

test: $(VENV)/.dev layout
	$(BIN)/pytest -q -n 3

test-slow: $(VENV)/.dev
	$(BIN)/pytest -q -m slow

test-servers: $(VENV)/.dev
	$(BIN)/pytest -q -m servers

lint: $(VENV)/.dev types
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# mypy and editors can't follow the folder mapping in pyproject.toml, so they read this layout.
layout:
	rm -rf $(TYPED)/ragcanary && mkdir -p $(TYPED)/ragcanary
	@ln -s $(abspath $(wildcard harness/*) adapters features reference_impl reports steps) $(TYPED)/ragcanary

tables: $(VENV)/.dev
	$(BIN)/python -m tests.core.tables
	$(BIN)/python -m tests.target.tables

types: layout
	$(BIN)/mypy --cache-dir $(TYPED)/cache $(TYPED)/ragcanary
	PYTHONPATH=$(TYPED) $(BIN)/lint-imports --no-cache

matrix: $(VENV)/.core
	$(BIN)/python -m benchmarks.matrix

matrix-check: $(VENV)/.core
	$(BIN)/python -m benchmarks.matrix --quick

repeats: $(VENV)/.core
	$(BIN)/python -m benchmarks.repeats

problems: $(VENV)/.core
	$(BIN)/python -m benchmarks.problems
	$(BIN)/python -m benchmarks.receipts

explore-faults: $(VENV)/.core
	$(BIN)/python -m benchmarks.explore

soak: $(VENV)/.dev
	$(BIN)/python -m benchmarks.soak

real-results: $(VENV)/.dev
	$(BIN)/pytest -q -m servers tests/examples

bench: $(VENV)/.core
	$(BIN)/python -m benchmarks.run

bench-audit: $(VENV)/.dev
	$(BIN)/python -m benchmarks.audit_files
	$(BIN)/python -m benchmarks.audit_stores

bench-reference: $(VENV)/.dev
	$(BIN)/python -m benchmarks.reference_size
	$(BIN)/python -m benchmarks.reference_ingest

bench-stores: $(VENV)/.dev
	$(BIN)/python -m benchmarks.stores

pins: | $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-header \
		--no-annotate pyproject.toml --output-file constraints.txt

$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet uv

$(VENV)/.core: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable .
	touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable '.[dev]'
	touch $@
