"""Exact fits. They are handed passes and moments, and know nothing of files or names."""
