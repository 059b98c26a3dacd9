"""What a cell means, and from that how its column is read."""
