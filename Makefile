PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
# The tested release. Where torch is installed already, any from 2.11 on will do.
TORCH ?= torch==2.13.0
TIME ?= 108m
BENCH = $(BIN)/python -m tests.benchmarks --data "$(DATA)"

.PHONY: demo test lint docs english bench bench-gpu

$(BIN)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip show --quiet torch 2>/dev/null || $(BIN)/pip install --quiet "$(TORCH)"
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

demo: $(BIN)/.installed
	$(BIN)/textgen train corpora/lighthouse.txt
	$(BIN)/textgen sample --length 300
	$(BIN)/textgen speakers corpora/lighthouse.txt
	$(BIN)/textgen finetune corpora/lighthouse.txt --speaker Bosun --model english
	$(BIN)/textgen sample -n 5
	$(BIN)/textgen score "The lamp is lit." "Lit the is lamp."

test: $(BIN)/.installed
	$(BIN)/pytest -q

lint: $(BIN)/.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(BIN)/.installed
	$(BIN)/python -m tests.docs.reference > docs/commands.md

# BOOKS is a folder or an archive. Without it, the books are downloaded by their numbers.
english: $(BIN)/.installed
	rm -rf .english/text
	$(BIN)/python -m textgen.bundled.english_corpus .english/text $(if $(BOOKS),"$(BOOKS)")
	$(BIN)/textgen train .english/text/gutenberg-books --straight-quotes --time $(TIME) --seed 0 \
		--hidden 512 --layers 2 --vocab 8000 --batch 64 --bptt 48 --out .english/english.safetensors
	mv .english/english.safetensors textgen/bundled/

bench: $(BIN)/.installed
	$(if $(DATA),,$(error Name the corpora, as in: make bench DATA=path))
	$(BENCH) $(SECTIONS)

bench-gpu: $(BIN)/.installed
	$(BIN)/pytest -q -m gpu
	$(MAKE) bench SECTIONS=gpu
