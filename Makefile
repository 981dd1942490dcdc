PYTHON ?= python3
# For a peer in the benchmarks: ONNX Runtime has no build for 3.15 yet.
ONNX_PYTHON ?= python3.14
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
TIME ?= 150m
BATCH = --batch 64 --bptt 48 --seed 0
BENCH = $(BIN)/python -m tests.benchmarks \
	--data "$(or $(DATA),$(error Name the corpora, as in: make $@ DATA=path))"

.PHONY: demo test lint docs english bench bench-gpu fuzz

$(BIN)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

demo: $(BIN)/.installed
	$(BIN)/textgen speakers corpora/lighthouse.txt
	$(BIN)/textgen finetune corpora/lighthouse.txt --speaker Marguerite --speaker Bosun --model english
	$(BIN)/textgen sample --turns 6
	$(BIN)/textgen sample --reply-to "Is the lamp lit?" --speaker Bosun -n 3
	$(BIN)/textgen score "Wind's dropping. Boat." --speaker Marguerite --speaker Bosun

test: $(BIN)/.installed
	$(BIN)/pytest -q

lint: $(BIN)/.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

fuzz: $(BIN)/.installed
	FUZZ_SECONDS=600 $(BIN)/pytest -q -s tests/fuzz

docs: $(BIN)/.installed
	$(BIN)/python -m tests.docs.reference > docs/commands.md

# MODERN and BOOKS are folders or archives. Without BOOKS, the books are downloaded by their numbers.
english: $(BIN)/.installed
	$(if $(and $(MODERN),$(GPT2)),,$(error Name the text and GPT-2: make english MODERN=path GPT2=path))
	rm -rf .english
	$(BIN)/python -m textgen.bundled.english_corpus .english "$(MODERN)" $(if $(BOOKS),"$(BOOKS)")
	$(BIN)/python -m textgen.bundled.english_vectors "$(GPT2)" .english/gpt2.vec
	$(BIN)/textgen train .english/books --straight-quotes --hidden 512 --layers 2 --vocab 8000 \
		--epochs 6 $(BATCH) --out .english/books.safetensors
	$(BIN)/textgen finetune .english/mix --model .english/books.safetensors --vocab 16000 \
		--vectors .english/gpt2.vec --time $(TIME) $(BATCH) --out .english/english.safetensors
	mv .english/english.safetensors textgen/bundled/

bench: $(BIN)/.installed
	$(BIN)/pip install --quiet --editable ".[bench]"
	$(ONNX_PYTHON) -m venv .bench/onnx && .bench/onnx/bin/pip install --quiet onnxruntime
	$(BENCH) $(SECTIONS)

bench-gpu: $(BIN)/.installed
	$(BIN)/pytest -q -m gpu
	$(BENCH) gpu
