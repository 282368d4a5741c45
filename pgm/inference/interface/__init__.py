"""The interface algorithm."""
