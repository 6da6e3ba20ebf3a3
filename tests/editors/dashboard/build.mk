DASHBOARD := tests/editors/dashboard
DASHBOARD_MODULES := $(DASHBOARD)/node_modules/.package-lock.json
DASHBOARD_SCRIPTS := $(wildcard pmb_lsp/dashboard/static/*.js)

.PHONY: ready-dashboard lint-dashboard

ready-dashboard:
	@command -v chromium >/dev/null || { echo "This needs chromium on PATH: see $(DASHBOARD)/debian-packages.txt." >&2; exit 1; }

lint-dashboard: $(DASHBOARD_MODULES)
	$(<D)/.bin/tsc --project $(DASHBOARD)
	$(<D)/.bin/eslint --config $(DASHBOARD)/eslint.config.mjs $(DASHBOARD_SCRIPTS)
	$(<D)/.bin/prettier --print-width 110 --check $(DASHBOARD_SCRIPTS)

$(DASHBOARD_MODULES): $(DASHBOARD)/package.json $(DASHBOARD)/package-lock.json
	@command -v npm >/dev/null || { echo "This needs Node.js 20.19 or later, with npm." >&2; exit 1; }
	cd $(DASHBOARD) && npm ci --no-audit --no-fund --loglevel=error
