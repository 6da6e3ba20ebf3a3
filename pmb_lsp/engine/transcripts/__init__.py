"""Importing and searching past conversations and rules files."""
