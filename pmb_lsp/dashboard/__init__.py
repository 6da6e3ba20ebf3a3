"""The dashboard: pages that a browser shows, drawn here from what the engine answers."""
