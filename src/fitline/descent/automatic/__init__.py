"""The automatic level: descent on a table's blocks with no tuning. It knows no files or names."""
