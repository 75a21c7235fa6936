PYTHON ?= python3
BIN := .venv/bin

.PHONY: help install lint test test-bounds kernels serve demo bench validity chaos reference lock

help: ## List these targets
	@grep -E '^[a-z]+:.*##' Makefile | sed -E 's/:.*## /\t/'

install: .venv/installed ## Install doxa and its development tools into .venv

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/installed: requirements.lock pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python .venv --compile-bytecode -r requirements.lock -e .
	touch $@

.venv/tools-installed: tests/install-tools.sh | $(BIN)/uv
	bash tests/install-tools.sh
	touch $@

lint: install ## Check style, types and the import rules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: install ## Lint, run the kernels' tests with bounds checked, then run every test
	$(MAKE) --no-print-directory --jobs=2 test-bounds .venv/tools-installed lint kernels
	$(BIN)/pytest --numprocesses=2 --dist=loadfile --no-loadscope-reorder

# Numba's cache does not tell checked code from unchecked, so this run has its own.
test-bounds: install
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$(CURDIR)/.venv/numba-boundscheck $(BIN)/pytest -m kernels

# Or each process that meets an empty cache would compile the same kernels.
kernels: install
	$(BIN)/python -m doxa.server.warm_up

serve: install ## Run the whole stack
	$(BIN)/doxa serve

demo: install ## Start the stack, run the example jobs over HTTP, and stop
	$(BIN)/python examples/demo.py

bench: install ## Race doxa against its peers; ONLY=clustering runs one set
	$(BIN)/uv pip install --quiet --python .venv --constraint requirements.lock --group bench
	-test -e .venv/latent-peers/installed || bash benchmarks/peers/install-latent-peers.sh
	$(BIN)/python -m benchmarks $(ONLY)

validity: install ## Count how often findings are right on simulated studies; ONLY=estimates runs one set
	$(BIN)/python -m validity $(ONLY)

chaos: install ## Run 200 jobs while the stack's parts are killed at random
	CHAOS_JOBS=200 $(BIN)/pytest --timeout=1800 --capture=no tests/stack/test_chaos.py

reference: install ## Write docs/reference.md from the declarations
	$(BIN)/python docs/make_reference.py > docs/reference.md

lock: | $(BIN)/uv ## Pin what pyproject.toml asks for
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--all-extras --group dev --output-file requirements.lock pyproject.toml
