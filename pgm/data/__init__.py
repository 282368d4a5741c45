"""The pandas boundary: labels become integers here, and nowhere else."""
