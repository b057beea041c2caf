PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test test-slow lint bench docs

demo: $(VENV)/.installed
	$(BIN)/relumax build --n 29 --out max29.onnx
	$(BIN)/relumax verify max29.onnx

test: $(VENV)/.installed-dev
	$(BIN)/pytest -q -n 2 -m "not slow"

test-slow: $(VENV)/.installed-dev
	$(BIN)/pytest -q -n 2 -m slow

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

bench: $(VENV)/.installed
	$(BIN)/pip install --quiet --editable ".[bench]"
	for script in scripts/bench_*.py; do $(BIN)/python $$script || exit; done

docs: $(VENV)/.installed
	$(BIN)/python scripts/make_docs.py

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
