"""Past conversations and imports, which are kept apart from memory."""
