"""Each kind of node."""
