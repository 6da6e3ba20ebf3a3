"""The engine as a process. Wiring only."""
