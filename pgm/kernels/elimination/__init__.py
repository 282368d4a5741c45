"""Variable elimination: plan from scopes alone, then run the plan in one kernel call.

Planning: `relevance` prunes, `ordering` picks the order, `buckets` turns it into products of two
tensors, `program` lays those out in memory, and `plan` does these in turn.

Running: `contraction` goes forward and backward, `sweep` does so for rows of evidence, and `trace`
picks states.

Questions of a `Model`: `posteriors` and `assignments` for one `case`, and `batch` for many.
"""
