"""Stated limits. Anything beyond them is refused before work starts."""

MAX_TEXT = 5_000_000  # characters in a document
MAX_NAME = 500  # characters in a label or an id
MAX_CLASSES = 10_000
