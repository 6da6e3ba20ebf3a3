"""Finding memories: words, vectors and shared entities, and how sure each match is."""
