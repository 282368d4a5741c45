"""Each model's scene."""
