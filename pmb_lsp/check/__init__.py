"""`pmb-lsp check`: the shared rules, applied to what git says has changed.

It runs before each commit, so it imports little: no click, store, redaction or engine.
"""
