PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-bounds test-oldest lint docs bench clean

demo: $(VENV)/.base
	$(BIN)/trivium train examples/penguins.csv --target species

test: $(VENV)/.test
	$(BIN)/python -m pytest -n auto --dist loadfile

# Kernels check no indices, unless told to. Their entries in the cache are kept apart.
test-bounds: export NUMBA_BOUNDSCHECK = 1
test-bounds: test

# pip cannot choose the oldest versions that pyproject.toml allows; uv can.
test-oldest: | $(BIN)/python
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(VENV)-oldest
	$(BIN)/uv pip install --quiet --python $(VENV)-oldest --resolution lowest-direct --editable '.[test]'
	$(VENV)-oldest/bin/python -m pytest -n auto --dist loadfile

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.docs
	$(BIN)/mkdocs build --strict --quiet

# `make bench ONLY=tree` runs one family.
bench: $(VENV)/.peers
	$(BIN)/python -m benchmarks --write $(ONLY)

clean:
	rm -rf $(VENV) $(VENV)-oldest

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.test $(VENV)/.lint $(VENV)/.docs: $(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[test,$*]'
	touch $@

# One at a time, so that a peer with no build for this machine costs only its own column.
$(VENV)/.peers: benchmarks/peers.txt $(VENV)/.test
	for peer in $$(cat $<); do $(BIN)/python -m pip install --quiet $$peer || echo "missing peer: $$peer"; done
	touch $@
