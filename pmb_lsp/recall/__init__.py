"""Finding memories: words, vectors and shared entities, fused by rank."""
