PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: run test faults lint bench bench-rivals compiled lock

run: .venv/installed
	$(BIN)/headwater serve --demo $(ARGS)

# The second round repeats, on PostgreSQL, every test that uses the database.
test: .venv/installed-dev compiled
	$(BIN)/pytest -n 3 $(ARGS)
	TEST_DATABASE=postgresql $(BIN)/pytest -n 3 $(ARGS)

# The fault suite in full. `make test` runs it with fewer kills and random stories. With -j2, both databases run at once.
FAULTS := tests/guarantees tests/destinations/test_faults.py tests/destinations/test_contract.py \
	tests/datasources/test_schedules.py tests/recipients/test_merge_model.py
faults: faults-sqlite faults-postgresql

faults-%: .venv/installed-dev compiled
	TEST_DATABASE=$* EVERY_TEST=1 FAULT_KILLS=100 STORY_FACTOR=4 $(BIN)/pytest -n 2 --timeout 1800 -rP $(FAULTS) $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/djlint templates --check
	@! LC_ALL=C.UTF-8 grep -rnE --include='*.html' '.{121}' templates || { echo 'Break these lines at 120 characters.'; false; }
	HEADWATER_DATA_DIR=.data $(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-dev compiled
	$(BIN)/python -m benchmarks $(ARGS)

# In an environment of its own, so that their dependencies stay out of the locked one.
bench-rivals:
	test -x .venv-rivals/bin/python || $(PYTHON) -m venv .venv-rivals
	.venv-rivals/bin/pip install --quiet --disable-pip-version-check --editable '.[rivals]' ijson pytest
	.venv-rivals/bin/python -m benchmarks rivals $(ARGS)

# Where Python writes no bytecode by itself, every process that the tests start would compile the project anew.
compiled: .venv/installed
	$(BIN)/python -m compileall -q headwater destinations delivery recipients products datasources workspaces core

# Needs uv.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml -o requirements.lock
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml --extra dev \
		--extra snowflake -c requirements.lock -o requirements-dev.lock

.venv/installed: requirements.lock pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Headwater needs Python 3.11 or later.")'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(PIP) --no-deps -r requirements.lock
	$(PIP) --no-deps --editable .
	touch $@

.venv/installed-dev: requirements-dev.lock .venv/installed
	$(PIP) --no-deps -r requirements-dev.lock
	touch $@
