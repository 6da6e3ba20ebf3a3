"""The embedding model and the vector index. All of it can be rebuilt from the store."""
