"""Evidence from embeddings: class means, neighbours and names, and their weights."""
