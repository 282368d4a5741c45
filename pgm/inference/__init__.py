"""The textbook algorithms, written over factors."""
