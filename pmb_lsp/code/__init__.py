"""The repository's code: its structure, its calls, and where each memory belongs in it."""
