"""`pmb-lsp hook`, which an agent runs before each prompt and after most tool calls.

Importing is most of a hook's time. So while the engine is up, nothing is loaded that takes longer than a
small file: no `typing`, `pathlib` or `functools`, `_socket` in place of `socket`, and `json` and `re` only
through `domain/quick_imports.py`. A test holds to that.
"""
