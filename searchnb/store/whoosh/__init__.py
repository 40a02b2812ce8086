"""Builds, reads and searches Whoosh segments."""
