"""Evidence over time."""
