"""Serves a collection over HTTP. It needs the `serve` extra; `running.serve` starts it."""
