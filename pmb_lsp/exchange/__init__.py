"""The formats of what is imported, exported and shared. `formats.py` lists those that `import` reads."""
