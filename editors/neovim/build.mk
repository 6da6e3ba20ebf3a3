# Your own Neovim, else the two supported versions from conda-forge. Name others with NVIM_BINARIES="a b".
export NVIM_BINARIES ?= $(or $(shell command -v nvim),$(TOOLS)/nvim-0.11/bin/nvim $(TOOLS)/nvim-0.12/bin/nvim)
export UV_BIN := $(TOOLS)/uv/bin

.PHONY: ready-neovim lint-neovim

ready-neovim: $(filter $(TOOLS)/%,$(NVIM_BINARIES)) $(UV_BIN)/uv ready-shells

lint-neovim: $(TOOLS)/lua/bin/selene
	cd editors/neovim && $(TOOLS)/lua/bin/selene . && $(TOOLS)/lua/bin/stylua --check .

$(TOOLS)/nvim-%/bin/nvim:
	$(call from_conda_forge,Neovim 0.11 or later on PATH,nvim=$*)

$(TOOLS)/lua/bin/selene:
	$(call from_conda_forge,selene and stylua,selene=0.29 stylua=2.5)
