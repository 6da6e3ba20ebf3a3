"""`pmb-lsp hook`, which an agent runs before each prompt and after most tool calls.

Importing is most of a hook's time. So while the engine is up, nothing is loaded beyond `json` and `socket`
that takes longer than a small file: no `typing`, `pathlib`, `dataclasses` or `logging`. A test holds to that.
"""
