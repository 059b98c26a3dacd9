"""The browser studio. The page shows and asks; everything is decided here, in Python."""
