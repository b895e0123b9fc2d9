# Each target works alone on a fresh clone, as root or as an ordinary user. See docs/install.md.
BIN := .venv/bin
BENCHMARKS = $(subst /,.,$(basename $(shell grep -rl --include='*.py' '^if __name__ == "__main__"' benchmarks | sort)))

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

# One failure does not cost the figures of the benchmarks after it.
bench: .venv/.dev .venv/.bench setup
	@failed=; for name in $(BENCHMARKS); do \
	    printf '\n== %s\n' $$name; $(BIN)/python -m $$name || failed="$$failed $$name"; \
	done; [ -z "$$failed" ] || { echo "Failed:$$failed" >&2; exit 1; }

setup: .venv/.installed
	@$(BIN)/wvsdb server install

.venv/.installed: pyproject.toml
	@sh scripts/setup.sh
	@touch $@

.venv/.dev .venv/.bench: .venv/.%: pyproject.toml
	@sh scripts/setup.sh $*
	@touch $@ .venv/.installed
