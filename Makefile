PYTHON ?= python3
BIN := .venv/bin
VERSION := $(shell sed -n 's/^__version__ = "\(.*\)"/\1/p' pmb_lsp/__init__.py)
TOOLS := $(CURDIR)/.cache/tools
EDITORS ?= neovim vscode zed shells dashboard
BENCHMARKS ?= cost quality scale gate ablation speed hooks evidence indexing turns anchors calls outcomes verdicts \
	corrections history secrets fuzz duplicates dashboard pauses large_files transfer teams check crashes long_day conversations delivery rules rules_editing release

.PHONY: compiled demo test test-editors test-torch lint lint-editors references format bench wheel release

demo: compiled
	@$(BIN)/python -m tests.story.demo

test: compiled
	$(BIN)/pytest -n 2 --dist worksteal -q

# Name some with EDITORS="neovim vscode", and skip full installs with TIER="not slow".
# Each editor's build.mk gets it, and builds its extension. Two Zeds do not start side by side.
test-editors: compiled $(EDITORS:%=ready-%)
	$(BIN)/pytest -m 'editors$(if $(TIER), and $(TIER))' -n $(if $(filter zed,$(EDITORS)),0,2) \
		--dist worksteal -v $(EDITORS:%=tests/editors/%)

lint-editors: $(EDITORS:%=lint-%)

# Holds the default back end to sentence-transformers. It has its own environment: torch takes gigabytes.
test-torch: .venv-torch/installed
	.venv-torch/bin/pytest -m torch -v tests/test_torch_backend.py

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

references: .venv/installed
	$(BIN)/python -m tests.support.references

format: .venv/installed
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

bench: compiled
	for each in $(BENCHMARKS); do $(BIN)/python -m bench.$$each && echo || exit; done

# The wheel is built from the source archive, which proves that one complete.
wheel: .venv/installed
	rm -f dist/pmb_lsp-*
	$(BIN)/python -m build --quiet .

release: .venv/installed
	rm -rf dist
	$(MAKE) wheel release-vscode release-zed
	cd dist && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) * > SHA256SUMS

# As an install would. Where PYTHONDONTWRITEBYTECODE is set, every process would else compile it anew.
compiled: .venv/installed
	@$(BIN)/python -m compileall -q pmb_lsp

.venv/installed: EXTRAS := dev
.venv-torch/installed: EXTRAS := dev,torch
.venv/installed .venv-torch/installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15) and "Python 3.11 to 3.14 is needed: make PYTHON=python3.11 ...")'
	@echo "Installing into $(@D); this takes a minute or two."
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check --editable '.[$(EXTRAS)]'
	@touch $@

define from_conda_forge
	@command -v micromamba >/dev/null || { echo "This needs $(1), or micromamba to install it." >&2; exit 1; }
	MAMBA_ROOT_PREFIX=$(TOOLS)/mamba micromamba create --quiet --yes --override-channels -c conda-forge -p $(patsubst %/bin,%,$(@D)) $(2)
endef

$(TOOLS)/uv/bin/uv:
	$(call from_conda_forge,uv,uv)

include $(wildcard editors/*/build.mk tests/editors/*/build.mk tests/*/build.mk)
