PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint bench clean

demo: $(VENV)/.base
	$(BIN)/trivium train examples/penguins.csv --target species

test: $(VENV)/.test
	$(BIN)/python -m pytest -n auto --dist loadfile

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# `make bench ONLY=tree` runs one family.
bench: $(VENV)/.peers
	$(BIN)/python -m benchmarks --write $(ONLY)

clean:
	rm -rf $(VENV)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.test $(VENV)/.lint: $(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[test,$*]'
	touch $@

# One at a time, so that a peer with no build for this machine costs only its own column.
$(VENV)/.peers: benchmarks/peers.txt $(VENV)/.test
	for peer in $$(cat $<); do $(BIN)/python -m pip install --quiet $$peer || echo "missing peer: $$peer"; done
	touch $@
