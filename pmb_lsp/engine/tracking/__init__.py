"""Keeps every anchor on its code, in each checkout, as files and buffers change."""
