PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test test-lowest pins bench gallery

run: .venv/installed
	$(BIN)/hdreg-sim $(ARGS)

test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q -n auto --maxprocesses 4

# The tests again, with each of our own dependencies at the lowest version that we declare.
test-lowest: .venv/installed-dev
	$(BIN)/python -m pip install -q uv
	$(BIN)/uv venv -q --clear --python $(BIN)/python .venv-lowest
	$(BIN)/uv pip install -q --python .venv-lowest --resolution lowest-direct -e '.[dask,sklearn,test]'
	.venv-lowest/bin/pytest -q -n auto --maxprocesses 4

pins: .venv/installed-dev
	$(BIN)/python tests/test_pins.py

bench: .venv/installed-dev
	$(BIN)/python tests/benchmarks/bench.py $(ARGS)

gallery: .venv/installed
	$(BIN)/python docs/gallery/draw.py $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e '.[dev]'
	touch $@ .venv/installed
