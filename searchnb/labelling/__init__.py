"""From unlabelled texts to documents: what to ask next, and what becomes of the answers."""
