PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint clean

demo: .venv/.base
	$(BIN)/outvote demo

test: .venv/.dev
	$(BIN)/pytest -n auto --maxprocesses 4

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# numba does not notice an edit to a helper in another file.
clean:
	find src -name '*.nb[ic]' -delete

.venv/.base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements-dev.txt --editable .
	touch $@

.venv/.dev: .venv/.base requirements-dev.txt
	$(BIN)/pip install --quiet --requirement requirements-dev.txt
	touch $@
