"""Embeddings: their model files, and the vectors that they give to texts."""
