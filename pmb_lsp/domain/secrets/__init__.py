"""Finds secrets in text: by their shape alone, or by the meaning of a name and the look of its value."""
