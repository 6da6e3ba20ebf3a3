"""What one file says, through tree-sitter. A language is a row in `languages` and a file of queries."""
