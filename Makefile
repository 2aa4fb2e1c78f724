PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
SOURCE := api core encoders indexer media migrations rerank search store ui
# The release that the tests run on. `make TORCH=torch` takes the newest.
TORCH ?= torch==2.13.0
export VIDEOS

.PHONY: run test lint install

# Index VIDEOS, or a sample archive with a home of its own, and serve the page. Status 3 means that
# some files failed, which is no reason not to search the rest.
run: install
	@if [ -z "$$VIDEOS" ]; then \
		VIDEOS=.sample/videos; export MOMENTSEARCH_HOME="$${MOMENTSEARCH_HOME:-.sample/home}"; \
		$(BIN)/python -m momentsearch.sample $$VIDEOS || exit; \
	fi; \
	{ $(BIN)/momentsearch index "$$VIDEOS" || [ $$? -eq 3 ]; } && exec $(BIN)/momentsearch serve $(if $(PORT),--port $(PORT))

# The tests' arrays are small, and OpenMP workers that spin make them crawl on a busy machine.
test: install $(VENV)/.dev
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: install $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p momentsearch
	$(BIN)/lint-imports

install: $(VENV)/.linked

$(VENV)/.dependencies: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --upgrade pip
	$(BIN)/pip install "$(TORCH)" -e .
	@touch $@

$(VENV)/.dev: $(VENV)/.dependencies
	$(BIN)/pip install --quiet -e ".[dev]" --config-settings editable_mode=strict
	@touch $@

# mypy and import-linter see across folders only through a strict install: a tree of links, which
# has to be made again when a folder gains a file.
$(VENV)/.linked: $(VENV)/.dependencies $(shell find $(SOURCE) -type d -not -name __pycache__)
	$(BIN)/pip install --quiet --no-deps -e . --config-settings editable_mode=strict
	@touch $@
