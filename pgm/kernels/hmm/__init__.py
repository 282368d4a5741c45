"""Compiled forward-backward and Viterbi, for a chain with `few_states` or `many_states`."""
