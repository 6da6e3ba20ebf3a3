"""Source code as anchors see it: its symbols, and where a memory belongs in it."""
