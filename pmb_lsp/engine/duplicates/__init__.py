"""Memories that say nearly the same, or the opposite."""
