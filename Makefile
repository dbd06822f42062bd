PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint bench figures schema

demo: $(VENV)/.core
	$(BIN)/aptabm run quickstart

test: $(VENV)/.dev
	$(BIN)/pytest -q -rs -n auto --maxprocesses 4 --dist worksteal

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.bench
	$(BIN)/python -m analysis.benchmarks

figures: $(VENV)/.core
	$(BIN)/python -m analysis.papers

schema: $(VENV)/.core
	$(BIN)/python -c 'import json; from aptabm.scenario.syntax.schema import json_schema; print(json.dumps(json_schema(), indent=2))' > docs/scenario.schema.json

$(VENV)/.core: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.dev $(VENV)/.bench: $(VENV)/.%: $(VENV)/.core
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
