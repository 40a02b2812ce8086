"""Measuring a collection: protocols, metrics, tuning and audit."""
