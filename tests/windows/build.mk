# A Windows Python from conda-forge, and a Wine prefix for it. Choose tests with WINDOWS_TESTS="FILE -k NAME".
WINDOWS_TESTS ?= tests/windows
WINDOWS := $(TOOLS)/windows
# On the host's own drive, where its git can follow.
WINDOWS_TEMP := /tmp/wine-of-pmb-lsp
WINDOWS_PYTHON := 3.12
WINDOWS_PACKAGES := $(WINDOWS)/python/Lib/site-packages
# numpy needs Microsoft's ucrtbase, which comes with that Python. The other overrides keep Wine from opening windows.
WINE_ENV := WINEPREFIX=$(WINDOWS)/prefix WINEDEBUG=-all LC_ALL=C.UTF-8 \
	WINEDLLOVERRIDES='ucrtbase=n,b;mscoree=;mshtml=;winedbg.exe=d;winemenubuilder.exe=d'
# Under Wine, Python can use only pipes as its standard streams.
UNDER_WINE = $(WINE_ENV) WINEPATH='Z:$(subst /,\,$(WINDOWS))\python' \
	bash -o pipefail -c ': | wine "$$@" 2>&1 | cat' -- $(WINDOWS)/python/python.exe
ACTIONLINT := $(TOOLS)/actionlint/bin/actionlint

.PHONY: test-windows lint-workflows wine

test-windows: wheel $(WINDOWS)/ready
	mkdir -p $(WINDOWS_TEMP)
	$(UNDER_WINE) -m pytest -v -p no:cacheprovider $(WINDOWS_TESTS); \
		status=$$?; $(WINE_ENV) wineserver -k; exit $$status

# It hands each step's script to shellcheck.
lint-workflows: $(ACTIONLINT) ready-shells
	$(ACTIONLINT) -shellcheck $(SHELLS_BIN)/shellcheck .github/workflows/*.yml

$(ACTIONLINT):
	$(call from_conda_forge,actionlint,actionlint)

wine:
	@command -v wine >/dev/null && command -v ld >/dev/null || { \
		echo "This needs Wine: apt-get install" $$(cat tests/windows/debian-packages.txt) >&2; exit 1; }

# A query through _wmi crashes Wine, and Python does without it.
$(WINDOWS)/python/python.exe:
	$(call from_conda_forge,Python for Windows,--platform win-64 python=$(WINDOWS_PYTHON))
	rm $(@D)/DLLs/_wmi.pyd

$(WINDOWS)/prefix/system.reg: | wine
	mkdir -p $(@D)
	$(WINE_ENV) wineboot --init
	$(WINE_ENV) wine reg add 'HKCU\Software\Wine' /v Version /d win10 /f
	for each in TEMP TMP; do $(WINE_ENV) wine reg add 'HKCU\Environment' /v $$each /d 'Z:$(subst /,\,$(WINDOWS_TEMP))' /f; done
	ld -m i386pep --shared -e 0 tests/windows/wine/bcryptprimitives.def -o $(@D)/drive_c/windows/system32/bcryptprimitives.dll
	$(WINE_ENV) wineserver -k

$(WINDOWS)/ready: pyproject.toml $(wildcard tests/windows/wine/*.py) | \
		$(WINDOWS)/python/python.exe $(WINDOWS)/prefix/system.reg $(TOOLS)/uv/bin/uv
	$(TOOLS)/uv/bin/uv pip install --quiet --system-certs --exact --target $(WINDOWS_PACKAGES) --only-binary :all: \
		--python-platform x86_64-pc-windows-msvc --python-version $(WINDOWS_PYTHON) \
		-r pyproject.toml pip pytest pytest-timeout hypothesis
	cp tests/windows/wine/wine_gaps.py $(WINDOWS_PACKAGES)
	echo 'import wine_gaps' > $(WINDOWS_PACKAGES)/wine_gaps.pth
	$(UNDER_WINE) tests/windows/wine/git.py --install
	@touch $@
