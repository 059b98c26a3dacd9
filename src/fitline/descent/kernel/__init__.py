"""The compiled training kernel. `workspace.py` is its Python side, and the only way in."""
