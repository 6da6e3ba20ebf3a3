"""Importing every format, following rules files, and writing the vault."""
