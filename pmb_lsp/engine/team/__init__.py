"""Lessons that are shared through files in the repository."""
