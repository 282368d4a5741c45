"""The interface algorithm (Murphy, 2002), for models with several variables to a step.

It is forward-backward in which the belief is a factor over the *interface*: the variables that
later steps look back to. One round of variable elimination predicts and updates: it multiplies the
belief by a step's tables and evidence, and sums out all but the next interface. The backward pass
of that same elimination smooths. No transition matrix over the interface is ever formed.

`slices` plans one step, `passes` runs the plan along sequences, and `algorithm` reads the answers.
"""
