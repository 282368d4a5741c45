"""The compiled accelerators, and the constants that tune them."""
