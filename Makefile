export PATH := $(CURDIR)/.venv/bin:$(PATH)
SHELL_SCRIPTS = $(shell grep -rlE --exclude='*.py' --exclude='*.pyc' --exclude='*.yml' '^\#!.*[/ ](ba)?sh$$' .ci files molecule roles tests tools)

.PHONY: run setup bench test test-all test-fast test-setup

run: setup
	@ansible-playbook resilience.yml $(ARGS)

setup:
	@tools/setup.sh run

bench:
	@tools/setup.sh bench
	@for name in $(or $(ARGS),trial sweep first_run report cut_latency fleet faults healthy_boot damage); do \
		PYTHONPATH=collections:tests python tools/bench/$$name.py || exit; \
	done

test: test-fast
	ansible-lint
	pytest -n 2 --dist loadfile --no-loadscope-reorder tests/integration

test-all: test
	@tools/setup.sh test-all
	pytest -n 2 tests/slow

test-fast: test-setup
	ruff check
	ruff format --check
	mypy
	shellcheck $(SHELL_SCRIPTS)
	for updater in $(dir $(wildcard files/updaters/*/update.sh)); do \
		cat files/updaters/common/*.sh $$updater*.sh | shellcheck --norc --include=SC2034,SC2154 - || exit; \
	done
	pytest -n 2 --dist loadfile tests/unit

test-setup:
	@tools/setup.sh test
