PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable

.PHONY: demo results opponents test lint docs

REPLAY = $(BIN)/agentpro run data_examples/$(1).toml --out save/results/$(1) --max-calls 0
PLAY = $(BIN)/agentpro play $(2) --out save/results/$(1)
RULES = --agent playbook --policy data_examples/policy-holdem-grounded.json
RECORDED = save/results/leduc/bluffer/grounded-SmolLM3-3B/seed-1

demo: save/results
	@$(BIN)/agentpro demo
	@echo "3. A RECORDING: SmolLM3-3B learned Leduc poker against a bot that bluffs too much."
	@$(BIN)/agentpro report $(RECORDED) --out save/demo/leduc.html > /dev/null
	@echo "Open save/demo/leduc.html to see what it read, what it wrote, and how its play changed."

results: save/results
	$(call REPLAY,leduc)
	$(call REPLAY,holdem)
	$(call REPLAY,holdem-long)
	$(call PLAY,holdem-rules,limit-holdem) --opponents dqn,dmc,rule $(RULES) --hands 20000 --seed 1
	$(call REPLAY,house-rules)
	$(call REPLAY,beliefs)
	$(call REPLAY,few-hands)
	$(call PLAY,rule,blackjack) --agent rule --hands 1000
	$(call PLAY,dealer,blackjack-31-24) --agent dealer --hands 1000
	$(call REPLAY,poor-features)

save/results: data_examples/recorded-calls.tar.xz | .venv/installed
	$(BIN)/python -m tarfile --extract $< save
	@touch $@

# Trains every shipped opponent again, into save/opponents. To ship them, copy them to agentpro/data.
TRAIN = $(BIN)/agentpro train $(1) $(2) --seats $(3) --hands $(4) --out save/opponents/$(1)-$(2)$(5).safetensors
opponents: .venv/installed-dev
	$(call TRAIN,dqn,blackjack,1,200000)
	$(call TRAIN,dqn,leduc-holdem,2,30000)
	$(call TRAIN,dmc,leduc-holdem,2,30000)
	$(call TRAIN,dqn,limit-holdem,4,100000,-4)
	$(call TRAIN,dmc,limit-holdem,4,200000,-4)
	$(call TRAIN,dqn,limit-holdem,2,200000,-2)
	$(call TRAIN,dmc,limit-holdem,2,200000,-2)
	$(BIN)/python train_examples/train_cfr.py --out save/opponents/cfr-limit-holdem.npz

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
