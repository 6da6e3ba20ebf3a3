"""SQLite, the one source of truth. All SQL is in this package."""
