# Your own code-server and uv, else those from conda-forge.
export CODE_SERVER ?= $(or $(shell command -v code-server),$(TOOLS)/code-server/bin/code-server)
export UV_BINARY ?= $(or $(shell command -v uv),$(TOOLS)/uv/bin/uv)

VSCODE := editors/vscode
VSCODE_MODULES := $(VSCODE)/node_modules/.package-lock.json
VSIX := $(VSCODE)/pmb-lsp.vsix
VSIX_PICTURES := docs/vscode.png docs/vscode-told.png
# Folders too, so that removing a file rebuilds the package.
VSIX_SOURCES := $(shell find pmb_lsp $(addprefix $(VSCODE)/,src media walkthrough) -name __pycache__ -prune -o -print)

.PHONY: vsix release-vscode ready-vscode lint-vscode

vsix: $(VSIX)

release-vscode: $(VSIX)
	mkdir -p dist && cp $< dist/pmb-lsp-$(VERSION).vsix

ready-vscode: $(VSIX) $(filter $(TOOLS)/%,$(CODE_SERVER) $(UV_BINARY))
	@command -v chromium >/dev/null || { echo "This needs chromium on PATH: see $(VSCODE)/debian-packages.txt." >&2; exit 1; }

lint-vscode: $(VSCODE_MODULES)
	cd $(VSCODE) && npm run --silent lint && npm test --silent

$(VSIX): $(VSIX_SOURCES) $(VSCODE)/README.md $(VSCODE)/page.mjs $(VSIX_PICTURES) editors/bootstrap.py pyproject.toml $(VSCODE_MODULES) | .venv/installed
	rm -rf $(VSCODE)/dist
	$(BIN)/python -m pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir $(VSCODE)/dist .
	cp editors/bootstrap.py $(VSIX_PICTURES) $(VSCODE)/dist
	cp LICENSE $(VSCODE)/dist/LICENSE.txt
	cd $(VSCODE) && ../../$(BIN)/python ../notices.py npm > dist/LICENSES-BUNDLED.txt
	cd $(VSCODE) && npm run --silent package

$(VSCODE_MODULES): $(VSCODE)/package.json $(VSCODE)/package-lock.json
	@command -v npm >/dev/null || { echo "This needs Node.js 20.19 or later, with npm." >&2; exit 1; }
	cd $(VSCODE) && npm ci --no-audit --no-fund --loglevel=error

$(TOOLS)/code-server/bin/code-server:
	$(call from_conda_forge,code-server on PATH,code-server=4.114)
