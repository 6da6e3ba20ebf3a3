"""Coding agents: their lifecycle hooks, and the files that wire memory into them."""
