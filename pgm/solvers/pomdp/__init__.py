"""Point-based solvers for POMDPs: a lower bound from plans, and an upper one from beliefs."""
