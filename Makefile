PYTHON ?= python3
BIN := .venv/bin
TESTS ?= tests

.PHONY: run demo setup test lint programs constraints

run: setup
	exec $(BIN)/acinus serve $(ARGS)

demo: setup
	exec $(BIN)/acinus demo $(ARGS)

setup: .venv/.ready

.venv/.ready: pyproject.toml constraints.txt package-lock.json hatch_build.py
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Acinus needs Python 3.11 or later: make PYTHON=…")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

test: lint programs
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist worksteal $(TESTS)

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports
	$(BIN)/mypy

programs:
	sh tests/support/install-programs.sh

# Pins the newest versions that pyproject.toml allows, for every platform.
constraints: setup
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-header --no-annotate \
		--upgrade --output-file constraints.txt pyproject.toml
