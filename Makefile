PYTHON ?= python3
BIN := .venv/bin
# The install compiles no bytecode, so without it each Ray worker would compile torch anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint install

demo: install
	$(BIN)/pzsl demo --out out/demo

# Threads that spin while they wait would take the cores from the other tests.
test: install
	OMP_WAIT_POLICY=passive OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --no-compile --editable '.[dev]'
	touch $@
