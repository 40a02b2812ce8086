"""Keeps the class indexes and the count tables in step: snapshots, transactions and checks."""
