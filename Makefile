PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraint requirements.lock
LOWEST := .venv/lowest

WORKERS ?= logical
# The slow tests spend much of their time waiting for servers, so they get one process more than there are cores.
SLOW_WORKERS := $(if $(filter logical,$(WORKERS)),$(shell expr $$(getconf _NPROCESSORS_ONLN) + 1),$(WORKERS))
# A file's tests stay in one process, because many of them share a server or a browser.
# Files keep their order: sorted by number of tests, the longest runs would start last.
PYTEST := $(BIN)/pytest --numprocesses $(WORKERS) --maxprocesses 8 --dist loadfile --no-loadscope-reorder
QUICK_TESTS := TEST_DATABASE=sqlite $(PYTEST) -m "not slow" $(ARGS)
# With ARGS, one pass of several may rightly find no test, which pytest reports with exit code 5.
OR_NONE := $(if $(ARGS),|| test $$? = 5)
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-all test-rest test-lowest test-sqlite test-postgresql test-windows bench faults lint dev lock

run: .venv/run.stamp
	@exec $(BIN)/orchestrator up --demo $(ARGS)

test: dev
	$(QUICK_TESTS)

test-all: dev
	$(QUICK_TESTS) $(OR_NONE)
	$(MAKE) test-rest

# What `make test` leaves out.
test-rest: dev
	TEST_DATABASE=sqlite $(PYTEST) --numprocesses $(SLOW_WORKERS) -m slow $(ARGS) $(OR_NONE)
	TEST_DATABASE=postgresql $(PYTEST) --numprocesses $(SLOW_WORKERS) --second-pass $(ARGS) $(OR_NONE)

test-sqlite test-postgresql: test-%: dev
	TEST_DATABASE=$* $(PYTEST) $(ARGS)

# The quick tests, in an environment of their own, on the lowest version of each dependency that is allowed.
test-lowest: .venv/lowest.stamp
	TEST_DATABASE=$${TEST_DATABASE:-sqlite} $(subst $(BIN),$(LOWEST)/bin,$(PYTEST)) -m "not slow" $(ARGS)

# The agent on Windows' Python, under Wine. docs/development.md says what to install first.
test-windows: dev
	TEST_DATABASE=sqlite $(BIN)/pytest tests/windows/under_wine.py $(ARGS)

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
	$(INSTALL) --editable '.[production,s3,dev]'
	@touch $@

# Only the product's own dependencies are held down. The install fails if their lower bounds conflict.
.venv/lowest.stamp: pyproject.toml | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip compile --quiet --python $(LOWEST)/bin/python --resolution lowest-direct --no-deps \
		--extra production --extra s3 pyproject.toml --output-file $(LOWEST)/bounds.txt
	$(BIN)/uv pip install --quiet --python $(LOWEST)/bin/python --constraint $(LOWEST)/bounds.txt \
		--editable '.[production,s3,dev]'
	@touch $@
