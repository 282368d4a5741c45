"""The compiled part of the point-based solver, and its tuning."""
