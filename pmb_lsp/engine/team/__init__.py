"""Sharing lessons with a team."""
