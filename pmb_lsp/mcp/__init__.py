"""MCP. The engine hosts the server, and `pmb-lsp mcp` is a relay that starts in milliseconds."""
