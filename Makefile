PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: demo demo-lowest test test-databases lint format bench clean

# The last claim is false, so its command must exit with 1.
demo: .venv/.product
	$(BIN)/rulescope extract examples/loans.onnx --data examples/loans.csv --max-conditions 6
	$(BIN)/rulescope verify 'if debt_ratio > 0.7 then "deny" else "any"' examples/loans.onnx --data examples/loans.csv --implies
	$(BIN)/rulescope verify 'if owner then "grant" else "any"' examples/loans.onnx --data examples/loans.csv --implies; test $$? = 1

# Checks the floors in pyproject.toml: runs an example on the lowest version of each dependency.
demo-lowest: $(BIN)/uv
	folder=$$(mktemp -d) && trap 'rm -r "$$folder"' EXIT && \
	$(BIN)/uv venv --quiet --python $(BIN)/python "$$folder/venv" && \
	$(BIN)/uv pip install --quiet --python "$$folder/venv" --resolution lowest-direct --editable . && \
	NUMBA_CACHE_DIR="$$folder/numba" "$$folder/venv/bin/python" examples/loan_policies.py

test: .venv/.test
	@$(MAKE) --no-print-directory --silent .venv/.torch || \
		echo "PyTorch could not be installed, so its tests are left out: pip install torch in .venv."
	$(BIN)/python -m pytest -n auto --maxprocesses 4 --dist worksteal
	@command -v chromium >/dev/null || command -v chromium-browser >/dev/null || \
		echo "The report's tests in a browser were left out: install Chromium to run them."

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

# Anchors, DiCE and FasterRisk come without the packages that they ask for, which would replace ours.
bench: .venv/.bench .venv/.test
	$(PIP) --no-deps anchor-exp dice-ml fasterrisk lime raiutils
	$(BIN)/python -m pytest --quiet --confcutdir=benchmarks benchmarks/test_peers.py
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

# PyTorch is no dependency of ours, but its modules are tested against the real thing. pip installs
# it, because pip's settings may point to a build for the CPU, which is far smaller.
.venv/.torch: | $(BIN)/python
	@echo "Installing PyTorch, which may be a large download."
	$(PIP) --no-compile torch==2.13.0
	touch $@

.venv/.%: pyproject.toml | $(BIN)/python
	$(PIP) --editable ".[$*]"
	touch $@
