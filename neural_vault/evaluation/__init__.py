"""The benchmark, the audit and the demo."""
