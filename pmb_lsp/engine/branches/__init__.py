"""Work in progress stays with its branch until that merges."""
