"""Passes over the blocks of a table, wherever they run."""
