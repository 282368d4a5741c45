"""A method of finding graphs with its options, ready for any sample of the same columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from pgm.errors import ModelError, count_of, repair
from pgm.learning.structure.dependence import check_options
from pgm.learning.structure.knowledge import Knowledge, read_knowledge, without_numeric_switches
from pgm.learning.structure.pc import pc
from pgm.learning.structure.sample import Sample
from pgm.learning.structure.scores import Score
from pgm.learning.structure.search import search
from pgm.learning.structure.structural_em import Parents, structural_em
from pgm.learning.structure.tree import chow_liu

Method: TypeAlias = Literal["search", "pc", "tree"]
_METHODS = ("search", "pc", "tree")


@dataclass(frozen=True)
class Learner:
    """The options are those of `learn_structure`."""

    method: Method = "search"
    required: Any = None
    forbidden: Any = None
    max_parents: int | None = None
    kind: str = "bic"
    equivalent_sample_size: float = 10
    alpha: float = 0.01
    skip_missing: bool = False
    given: Sequence[int] = ()
    """For a tree: the variables that are parents of all the others besides."""

    def __post_init__(self) -> None:
        if self.method not in _METHODS:
            raise ModelError(f"There is no method {self.method!r}. {repair(self.method, _METHODS)}")
        if self.skip_missing and self.method != "pc":
            raise ModelError(
                'skip_missing needs method="pc". The other methods use the rows with holes too.'
            )
        check_options(self.alpha, self.skip_missing)

    def knowledge(self, sample: Sample) -> Knowledge:
        """Return the constraints on a graph of `sample`, once it is known to suit the method."""
        if self.method == "pc":
            sample.require_counts()
            if not self.skip_missing:
                sample.refuse_holes(' or skip_missing=True; method="search" uses every row')
        most = len(sample.names)
        if self.max_parents is not None:
            most = count_of("max_parents", self.max_parents)
        most = min(most, 1) if self.method == "tree" else most
        known = read_knowledge(sample.names, self.required, self.forbidden, most)
        self._score(sample)
        return without_numeric_switches(known, sample.names, sample.numbers.keys())

    def parents(self, sample: Sample, known: Knowledge, rng: np.random.Generator) -> Parents:
        """Return the parents of each variable in the graph that the method finds."""
        if self.method == "pc":
            return pc(sample, known, self.alpha)

        def improve(complete: Sample, known: Knowledge, earlier: Parents | None) -> Parents:
            if self.method == "search":
                return search(self._score(complete), known, rng, earlier)
            tree = enumerate(chow_liu(complete, known, self.given))
            return [above if v in self.given else {*above, *self.given} for v, above in tree]

        if sample.is_complete:
            return improve(sample, known, None)
        return structural_em(sample, known, improve, rng)

    def _score(self, sample: Sample) -> Score:
        return Score(sample, self.kind, self.equivalent_sample_size)
