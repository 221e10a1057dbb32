"""Recordings as users hold them, read into a `Dataset`."""
