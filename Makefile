# Each target works alone on a fresh clone, as root or as an ordinary user. See docs/install.md.
BIN := .venv/bin

.PHONY: demo test lint bench setup
.NOTPARALLEL:

demo: setup
	$(BIN)/wvsdb demo

test: .venv/.dev setup
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 $(PYTEST_ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: .venv/.dev .venv/.bench setup
	$(BIN)/python -m benchmarks $(BENCH_ARGS)

setup: .venv/.installed
	@$(BIN)/wvsdb server install

.venv/.installed: pyproject.toml
	@sh scripts/setup.sh
	@touch $@

.venv/.dev .venv/.bench: .venv/.%: pyproject.toml
	@sh scripts/setup.sh $*
	@touch $@ .venv/.installed
