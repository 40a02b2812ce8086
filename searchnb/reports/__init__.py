"""An evaluation as tables, and as a page."""
