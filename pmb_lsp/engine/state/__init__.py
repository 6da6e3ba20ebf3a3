"""What all of a repository's clients share, behind one lock."""
