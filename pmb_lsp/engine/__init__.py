"""The use cases, as small services around one shared `Engine`."""
