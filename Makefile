PYTHON ?= python3
BIN := .venv/bin

.PHONY: sweep test lint bench

sweep: .venv/installed-images
	$(BIN)/rangelab sweep quick --out runs/quick

test: .venv/installed-test
	$(BIN)/pytest -n auto

# mypy and import-linter need the four source folders under their one name, as they are installed.
lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build/lint && mkdir -p build/lint
	cp -R lab build/lint/rangelab && cp -R solvers reports configs build/lint/rangelab
	cd build/lint && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache
	cd build/lint && ../../$(BIN)/lint-imports --config ../../pyproject.toml --no-cache

bench: .venv/installed-bench
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/installed-%: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable ".[$*]"
	touch $@
