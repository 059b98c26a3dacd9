"""The survey of a table, and the blueprint made from it, which turns any batch into a block."""
