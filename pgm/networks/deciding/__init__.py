"""How decision networks are solved: who knows what, and the choice of each policy."""
