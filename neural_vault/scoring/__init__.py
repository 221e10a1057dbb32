"""Metrics, calibrated scores, and the `Model` that gives them."""
