"""Frozen records, errors and redaction. Nothing here does I/O."""
