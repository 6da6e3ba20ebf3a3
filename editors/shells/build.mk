# zsh, fish and a real prompt to live beside, from conda-forge. bash is the machine's own.
export SHELLS_BIN := $(TOOLS)/shell-tests/bin

.PHONY: ready-shells lint-shells

ready-shells: $(SHELLS_BIN)/fish

lint-shells: ready-shells
	$(SHELLS_BIN)/shellcheck --shell bash --severity warning pmb_lsp/outcomes/shell_init/init.bash
	$(SHELLS_BIN)/shellcheck --severity warning editors/claude-code/pmb-lsp
	$(SHELLS_BIN)/zsh -n pmb_lsp/outcomes/shell_init/init.zsh
	$(SHELLS_BIN)/fish --no-config -n pmb_lsp/outcomes/shell_init/init.fish

$(SHELLS_BIN)/fish:
	$(call from_conda_forge,zsh and fish,zsh=5 fish=4 starship=1 shellcheck)
