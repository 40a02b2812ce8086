"""The record on disk: Whoosh indexes, the manifest and locks. No other package imports Whoosh."""
