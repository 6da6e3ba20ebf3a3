"""The language server. It only translates: what to show is decided in the engine."""
