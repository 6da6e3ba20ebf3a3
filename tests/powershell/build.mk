.PHONY: test-powershell

test-powershell: compiled $(TOOLS)/powershell/bin/pwsh
	$(BIN)/pytest -m agents -n 2 --dist worksteal -v tests/powershell

# Claude Code's PowerShell tool runs on Linux too.
test-agents: $(TOOLS)/powershell/bin/pwsh

$(TOOLS)/powershell/bin/pwsh:
	$(call from_conda_forge,PowerShell,powershell=7.6)
