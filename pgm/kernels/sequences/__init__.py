"""Inference over time.

`process` describes a dynamic model and the questions that can be put to it. `chain` answers them
by forward-backward where the model is a plain chain, `slices` by elimination one step at a time
where it is factored, and `forward_sampling` approximately.

For a plain chain, `passes` runs the `recursion` on `moves` and `emissions` laid out in a `form`.
`meeting` turns two passes into posteriors and counts, and `paths` traces one back.
"""
