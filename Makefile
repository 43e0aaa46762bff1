PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable

.PHONY: demo results test lint docs

demo: .venv/installed
	$(BIN)/agentpro demo

results: .venv/installed
	$(BIN)/python -m tarfile --extract data_examples/smollm3.tar.xz save
	$(BIN)/agentpro run data_examples/smollm3-blackjack.toml --max-calls 0
	$(BIN)/agentpro run data_examples/smollm3-leduc.toml --max-calls 0

# Many tests wait on a server or a browser, so three workers keep even two cores busy.
test: .venv/installed-dev
	$(BIN)/pytest --numprocesses 3 --dist worksteal $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: .venv/installed-dev
	$(BIN)/mkdocs build

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	@echo "Installing into .venv; the first time takes a few minutes."
	$(INSTALL) .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	@echo "Installing into .venv; the first time takes a few minutes."
	$(INSTALL) ".[dev]"
	@touch $@ .venv/installed
