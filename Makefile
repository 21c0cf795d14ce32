# Each target sets up what it needs, under .venv/ and .tools/. The machine needs only Python 3.11+, git and make.

PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(CURDIR)/.tools/bin:$(PATH)

unexport PYTHONDONTWRITEBYTECODE  # Without bytecode, each of a thousand test runs would compile the source anew.

.PHONY: demo test lint docs record bench test-image test-openapi tools

demo: .venv/installed  ## Plan a pull request on examples/gitops
	@$(BIN)/python scripts/demo.py $(ARGS)

test: tools  ## Run the tests; ARGS go to pytest
	$(BIN)/pytest -q -n auto --dist loadgroup $(ARGS)

lint: .venv/installed-dev  ## Style, types and layers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict src
	$(BIN)/lint-imports

docs: tools  ## Write the generated parts of the docs, and schemas/
	$(BIN)/python scripts/write_docs.py

record: tools  ## Ask a real Argo CD about the cases again; ARGS name some
	PYTHONPATH=tests $(BIN)/python -m support.conformance.record $(or $(ARGS),tests/conformance)

bench: tools  ## Time the plans of docs/performance.md
	PYTHONPATH=tests $(BIN)/python benchmarks/race.py $(ARGS)

test-image: .venv/installed-dev  ## Build the image and plan the demo with it; needs root, buildah and debootstrap
	bash scripts/check_image.sh

test-openapi: tools  ## Check the requests of the GitHub tests against GitHub's schemas; needs npm
	$(BIN)/python scripts/check_openapi.py $(ARGS)

tools: .venv/installed-dev
	$(BIN)/python scripts/install_test_tools.py .tools

.venv/bin/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

.venv/installed: pyproject.toml | .venv/bin/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable .
	@touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable '.[dev]'
	@touch $@
