"""Our own export: all of a memory, as JSON."""
