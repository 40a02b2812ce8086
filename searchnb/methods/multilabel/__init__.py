"""The default method in a multi-label collection: evidence for each label by itself."""
