"""Measuring and understanding a collection: metrics, tuning, audits and explanations."""
