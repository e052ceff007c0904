PYTHON ?= python3
BIN := .venv/bin
FOLDERS := core edge firmware_bridge trainer
BENCHMARKS ?= accuracy tracking speed gateway
export WIDEEP_DATA ?= $(wildcard ../shared/data)

.PHONY: setup demo test lint bench

setup: .venv/built

.venv/installed: pyproject.toml
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/built

.venv/built: .venv/installed setup.py core/assembler.py $(wildcard core/native/*)
	$(BIN)/python setup.py --quiet build_ext --inplace
	touch $@

demo: setup
	$(BIN)/wideep demo

test: setup
	$(BIN)/pytest

# mypy and import-linter cannot follow setup.py's folder mapping, so they read a tree of links.
lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	rm -rf build/lint && mkdir -p build/lint/wideep
	ln -s $(abspath $(wildcard wideep/*) $(FOLDERS)) build/lint/wideep
	ln -s $(abspath benchmarks) build/lint
	cd build/lint && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../mypy -p wideep -p benchmarks
	cd build/lint && ../../$(BIN)/lint-imports --config ../../pyproject.toml --no-cache

bench: setup
	set -e; for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name; done
