"""Searching past conversations, and finding the one that a memory came from."""
