# The newest Python for which every dependency has a wheel. Name your own with NEWEST_PYTHON=/path/to/python.
export NEWEST_PYTHON ?= $(TOOLS)/python-3.14/bin/python
export OLDEST_PYTHON ?= $(or $(shell $(PYTHON) -c 'import sys; sys.version_info[:2] == (3, 11) and print(sys.executable)'),$(TOOLS)/python-3.11/bin/python)
# The oldest that can run editors/bootstrap.py.
export BOOTSTRAP_PYTHON ?= $(TOOLS)/python-3.7/bin/python
# What installs the whole package from the index. pip and pipx take minutes. The other tests always run.
export INSTALLERS ?= uv pipx pip

.PHONY: test-install

test-install: wheel compiled $(filter $(TOOLS)/%,$(NEWEST_PYTHON) $(OLDEST_PYTHON) $(BOOTSTRAP_PYTHON) $(UV_BINARY))
	$(BIN)/pytest -m install -n 2 --dist worksteal -v -rP tests/install

$(TOOLS)/python-%/bin/python:
	$(call from_conda_forge,Python $*,python=$* pip)
