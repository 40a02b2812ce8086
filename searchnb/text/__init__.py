"""From raw text to words and features."""
