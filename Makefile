PYTHON ?= python3
COMMA := ,
BIN := .venv/bin
INSTALLED := .venv/installed
DEV := .venv/installed-dev
PYTHON_VERSION := $(shell cat .python-version)
CPU_TORCH ?= https://download.pytorch.org/whl/cpu
PIP := $(BIN)/pip install --quiet --constraint constraints.txt --editable
GATE_RUNS = runs=$$(mktemp -d) && trap 'rm -r "$$runs"' EXIT && $(BIN)/vacuabench run .ci/gate.toml --out "$$runs"

.PHONY: demo test test-slow lint docs reference bench gate baseline golden

demo: $(INSTALLED)
	$(BIN)/vacuabench demo

test: $(DEV)
	$(BIN)/pytest -n auto --dist loadfile

test-slow: $(DEV)
	$(BIN)/pytest -m slow

lint: $(DEV)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(DEV)
	$(BIN)/mkdocs build --strict --quiet

reference: $(DEV)
	$(BIN)/python tests/api_reference.py

bench: $(DEV)
	$(BIN)/pytest tests/benchmarks -o addopts=--import-mode=importlib -m "not slow" --benchmark-only $(BENCH_FLAGS)

gate: $(INSTALLED)
	$(GATE_RUNS) && $(BIN)/vacuabench compare .ci/baseline.json "$$runs" --metric evaluations $(GATE_FLAGS)

baseline: $(INSTALLED)
	$(GATE_RUNS) && $(BIN)/vacuabench export "$$runs" --baseline .ci/baseline.json --force

golden: $(DEV)
	$(BIN)/python tests/golden.py

# On Linux, the default build of torch brings several GB of CUDA that nothing here needs.
$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(None if sys.version_info >= ($(subst .,$(COMMA),$(PYTHON_VERSION))) else \
		"vacuabench needs Python $(PYTHON_VERSION), but $(PYTHON) is %d.%d: install it and set PYTHON=python$(PYTHON_VERSION)." % sys.version_info[:2])'
	@# An environment of another Python version cannot be upgraded in place.
	$(PYTHON) -m venv $$(test -d .venv/lib/python$(PYTHON_VERSION) || echo --clear) .venv
	$(BIN)/pip install --quiet --retries 0 --timeout 10 --no-deps --constraint constraints.txt \
		--index-url $(CPU_TORCH) torch 2>/dev/null || echo "Taking the default build of torch."
	$(PIP) .
	touch $@

$(DEV): $(INSTALLED)
	$(PIP) ".[dev]"
	touch $@
