"""The forward-backward algorithm (Rabiner, 1989), over any kind of belief.

The forward pass *filters*. It updates a prediction by each step's evidence, and predicts the next:

    alpha[t] = P(x[t] | e[0..t])  ∝  P(e[t] | x[t]) × P(x[t] | e[0..t-1])

The backward pass carries the likelihood of the evidence still to come:

    beta[t] = P(e[t+1..] | x[t])

The *smoothed* belief P(x[t] | all the evidence) is in proportion to alpha[t] × beta[t].

A belief may be a vector over an HMM's states or a factor over several variables. It may also hold
a row for each of many sequences, which then take their steps together.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from pgm.arrays import Floats

Belief = TypeVar("Belief")
Evidence = TypeVar("Evidence", contravariant=True)


class Filter(Protocol[Belief, Evidence]):
    """The two halves of a step forward."""

    def update(self, prediction: Belief, evidence: Evidence) -> tuple[Belief, Floats]:
        """Return the normalised product with the evidence's likelihood, and the log normaliser."""

    def predict(self, belief: Belief) -> Belief:
        """Return the sum over x of belief(x) × P(next state | x)."""


class Smoother(Filter[Belief, Evidence], Protocol):
    """A model that can also take a step back."""

    def retrodict(self, likelihood: Belief) -> Belief:
        """Return the sum over x of P(x | previous state) × likelihood(x)."""


@dataclass(slots=True)
class Step(Generic[Belief]):
    """What the forward pass knows at one step."""

    prediction: Belief
    """P(x[t] | e[0..t-1])."""
    alpha: Belief
    log_likelihood: Floats
    """ln P(e[t] | e[0..t-1]). These add up to the log-likelihood of the sequence."""


def forward(
    model: Filter[Belief, Evidence], prior: Belief, evidence: Iterable[Evidence]
) -> Iterator[Step[Belief]]:
    """Yield each step of filtering. `prior` is the prediction for the first."""
    prediction = prior
    for observation in evidence:
        alpha, log_likelihood = model.update(prediction, observation)
        yield Step(prediction, alpha, log_likelihood)
        prediction = model.predict(alpha)


def backward(
    model: Smoother[Belief, Evidence], last: Belief, evidence: Iterable[Evidence]
) -> Iterator[Belief]:
    """Yield each step's beta, up to a factor, for `evidence` that runs from the last step back.

    `last` is the last step's own, which is flat if nothing follows.
    """
    beta = last
    for observation in evidence:
        yield beta
        likelihood, _ = model.update(beta, observation)
        beta = model.retrodict(likelihood)
