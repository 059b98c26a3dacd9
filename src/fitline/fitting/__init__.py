"""Checks the options, prepares the table, runs the right engine, and assembles the result."""
