"""The memory as Markdown pages that Obsidian opens as a vault."""
