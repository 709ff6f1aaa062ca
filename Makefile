PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: demo demo-lowest test test-databases lint format bench clean

demo: .venv/.product
	$(BIN)/python examples/loan_policies.py

# Checks the floors in pyproject.toml: runs the demo on the lowest version of each dependency.
demo-lowest: $(BIN)/uv
	folder=$$(mktemp -d) && trap 'rm -r "$$folder"' EXIT && \
	$(BIN)/uv venv --quiet --python $(BIN)/python "$$folder/venv" && \
	$(BIN)/uv pip install --quiet --python "$$folder/venv" --resolution lowest-direct --editable . && \
	NUMBA_CACHE_DIR="$$folder/numba" "$$folder/venv/bin/python" examples/loan_policies.py

test: .venv/.test
	$(BIN)/python -m pytest -n auto --maxprocesses 4 --dist worksteal

# Runs the SQL export on the servers whose URLs are given, in temporary tables. For example:
#   RULESCOPE_POSTGRESQL=postgresql://me@localhost/test RULESCOPE_MYSQL=mysql://me@localhost/test
test-databases: .venv/.test .venv/.databases
	$(BIN)/python -m pytest tests/logic/test_sql.py -k "postgresql or mysql"

# mypy names a package after its folder, so it gets a link with the right name.
lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	folder=$$(mktemp -d) && trap 'rm -r "$$folder"' EXIT && ln -s "$(CURDIR)" "$$folder/rulescope" && \
	cd "$$folder" && "$(CURDIR)/$(BIN)/mypy" --config-file rulescope/pyproject.toml \
		--cache-dir "$(CURDIR)/.mypy_cache" --package rulescope

format: .venv/.lint
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format .

# Anchors and DiCE are installed without the packages that they ask for, which would replace ours.
bench: .venv/.bench .venv/.test
	$(PIP) --no-deps anchor-exp dice-ml lime raiutils
	for script in benchmarks/bench_*.py; do $(BIN)/python $$script || exit; done

clean:
	rm -rf .venv build dist *.egg-info .mypy_cache .pytest_cache .ruff_cache
	find . -name __pycache__ -prune -exec rm -r {} +

$(BIN)/python:
	$(PYTHON) -m venv .venv

$(BIN)/uv: | $(BIN)/python
	$(PIP) uv

.venv/.product: pyproject.toml | $(BIN)/python
	$(PIP) --editable .
	touch $@

.venv/.%: pyproject.toml | $(BIN)/python
	$(PIP) --editable ".[$*]"
	touch $@
