PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
# The tested release. Where torch is installed already, any from 2.11 on will do.
TORCH ?= torch==2.13.0
BASELINE ?= $(DATA)/../baseline/stock_lstm.py
BENCH = $(BIN)/python -m tests.benchmarks --data "$(DATA)" --baseline "$(BASELINE)"

.PHONY: demo test lint docs bench bench-gpu

$(BIN)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip show --quiet torch 2>/dev/null || $(BIN)/pip install --quiet "$(TORCH)"
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

demo: $(BIN)/.installed
	$(BIN)/textgen train corpora/lighthouse.txt
	$(BIN)/textgen speakers corpora/lighthouse.txt
	$(BIN)/textgen finetune corpora/lighthouse.txt --speaker Bosun
	$(BIN)/textgen sample -n 5
	$(BIN)/textgen score "The lamp is lit." "Lit the is lamp."

test: $(BIN)/.installed
	$(BIN)/pytest -q

lint: $(BIN)/.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

docs: $(BIN)/.installed
	$(BIN)/python -m tests.docs.reference > docs/commands.md

bench: $(BIN)/.installed
	$(if $(DATA),,$(error Name the corpora, as in: make bench DATA=path))
	$(BENCH) $(SECTIONS)

bench-gpu: $(BIN)/.installed
	$(BIN)/pytest -q -m gpu
	$(MAKE) bench SECTIONS=gpu
