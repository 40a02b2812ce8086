"""Folders and files as rows. `index`, `classify --file` and `evaluate` all read through here."""
