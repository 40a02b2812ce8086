"""Qiu et al.'s method: word selection, and the swarm."""
