"""Reads PowerShell and cmd lines into the tree of a POSIX line, so that one interpreter serves all three."""
