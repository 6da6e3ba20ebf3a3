"""A local-first memory for coding agents. Its modules are internal: see docs/compatibility.md."""

__version__ = "0.1.0"
