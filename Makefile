PYTHON ?= python3
BIN := .venv/bin
OUT ?= runs/$(shell date +%Y%m%d-%H%M%S)
OUT := $(OUT)
MANUAL := README.md CHANGELOG.md CITATION.cff LICENSE agents checkpoints configs docs examples

# The pinned versions do not exist for every Python and system.
install = $(BIN)/pip install -c constraints.txt -e $(1) || { \
	echo "The pinned versions failed to install; trying any that pyproject.toml allows"; \
	$(BIN)/pip install -e $(1); }

.PHONY: train champion champion-v2 graph test lint lint-js docs wasm install
.PHONY: check-install check-windows check-arm check-browsers check-machines

train: install
	$(BIN)/mexitrain train --minutes 2 --out "$(OUT)"
	$(BIN)/mexitrain evaluate "$(OUT)/policy.safetensors" --against planner --matches 1000

champion: install
	$(BIN)/mexitrain train --config champion --out runs/champion --resume
	$(BIN)/mexitrain train --config champion-chickenfoot --out runs/chickenfoot --resume
	$(BIN)/mexitrain export runs/champion --chickenfoot runs/chickenfoot/policy.safetensors \
		--out runs/champion.safetensors --overwrite

champion-v2: install
	$(BIN)/torchrun --nproc-per-node 2 -m mexitrain_agents train --config champion-v2 \
		--out runs/champion-v2 --resume
	$(BIN)/mexitrain train --config champion-v2-chickenfoot --out runs/chickenfoot-v2 --resume
	$(BIN)/mexitrain export runs/champion-v2 --chickenfoot runs/chickenfoot-v2/policy.safetensors \
		--out runs/champion-v2.safetensors --overwrite

graph: install
	$(BIN)/mexitrain train --config graph --seed 1 --set threads=1 --out runs/graph-start --resume
	$(BIN)/mexitrain train --config graph-tables --start-from runs/graph-start \
		--out runs/graph-tables --resume
	$(BIN)/mexitrain train --config graph-finish --start-from runs/graph-tables \
		--out runs/graph --resume
	$(BIN)/mexitrain export runs/graph --out runs/graph.safetensors --overwrite

test: .venv/.installed-dev
	$(BIN)/python -m pytest -n 2 --dist loadfile -m "not slow"

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

lint-js: install
	npm ci --prefix tools/js --no-audit --no-fund
	npm run lint --prefix tools/js
	$(BIN)/python -m tools.wasm.build --check

# The site mirrors the repository, so that one relative link works in both.
docs: .venv/.installed-docs
	rm -rf build/manual && mkdir -p build/manual
	ln -s $(addprefix ../../,$(MANUAL)) build/manual
	ln -s ../../agents build/manual/mexitrain_agents
	$(BIN)/mkdocs build --strict

wasm: install
	NUMBA_OPT=0 $(BIN)/python -m tools.wasm.build

check-install check-windows check-arm check-browsers check-machines: check-%: .venv/.installed-dev
	.ci/$*

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	@$(call install,.)
	touch $@

.venv/.installed-%: .venv/.installed
	@$(call install,".[$*]")
	touch $@
