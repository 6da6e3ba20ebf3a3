# The newest Python for which every dependency has a wheel. Name your own with NEWEST_PYTHON=/path/to/python.
export NEWEST_PYTHON ?= $(TOOLS)/python-3.14/bin/python
export OLDEST_PYTHON ?= $(or $(shell $(PYTHON) -c 'import sys; sys.version_info[:2] == (3, 11) and print(sys.executable)'),$(TOOLS)/python-3.11/bin/python)

.PHONY: test-install

# Real installs from the package index. INSTALLERS=uv runs the quick ones alone.
test-install: wheel $(filter $(TOOLS)/%,$(NEWEST_PYTHON) $(OLDEST_PYTHON) $(UV_BINARY))
	$(BIN)/pytest -m install -v -rP -k '$(INSTALLERS)' tests/install

$(TOOLS)/python-%/bin/python:
	$(call from_conda_forge,Python $*,python=$* pip)
