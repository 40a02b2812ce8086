"""Looking inside a collection: search, explanations and telling words."""
