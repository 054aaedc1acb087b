PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraint requirements.lock

.PHONY: run test test-sqlite test-postgresql bench faults lint dev lock

run: .venv/run.stamp
	@exec $(BIN)/orchestrator up --demo $(ARGS)

test: test-sqlite test-postgresql

test-sqlite test-postgresql: test-%: dev
	TEST_DATABASE=$* $(BIN)/pytest $(ARGS)

bench: dev
	$(BIN)/python -m benchmarks $(ARGS)

faults: dev
	$(BIN)/python -m tests.faults $(ARGS)

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	ORCHESTRATOR_HOME=.venv/home $(BIN)/mypy
	ORCHESTRATOR_HOME=.venv/home $(BIN)/orchestrator makemigrations --check --dry-run

dev: .venv/dev.stamp

lock: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		pyproject.toml --output-file requirements.lock

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet "$$(grep '^uv==' requirements.lock)"

.venv/run.stamp: pyproject.toml requirements.lock | $(BIN)/uv
	$(INSTALL) --editable .
	@touch $@

.venv/dev.stamp: pyproject.toml requirements.lock | $(BIN)/uv
	$(INSTALL) --editable '.[production,dev]'
	@touch $@
