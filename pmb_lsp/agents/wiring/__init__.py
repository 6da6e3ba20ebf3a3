"""Puts pmb-lsp into agents' own config files, takes it out again, and checks it."""
