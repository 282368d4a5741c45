"""The exceptions, and the phrases that their messages share."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from itertools import islice
from numbers import Integral


class PGMError(Exception):
    """Base of every error that `pgm` raises on purpose."""


class ModelError(PGMError, ValueError):
    """A model, or a request made of it, is not valid."""


class EvidenceError(PGMError, ValueError):
    """Evidence, data or a question names a variable or state that the model does not have."""


class ImpossibleEvidenceError(EvidenceError):
    """The evidence has probability zero, so nothing follows from it."""


class NotIdentifiedError(PGMError, ValueError):
    """A number was asked of an effect or a counterfactual that what is known does not settle."""


class FormatError(PGMError, ValueError):
    """A file cannot be read, or a format cannot hold a model."""


class TooLargeError(PGMError):
    """The work would pass a limit on memory or size, and was not started."""


class ConvergenceError(PGMError):
    """A solver cannot reach the accuracy asked of it."""


class ConvergenceWarning(UserWarning):
    """An iteration stopped at its limit, and its result may be short of the optimum."""


def listing(labels: Collection[object], most: int = 12) -> str:
    """Return the first few `labels`, as they would be typed.

    >>> listing(range(100), most=3)
    '0, 1, 2 and 97 more'
    """
    shown = ", ".join(map(repr, islice(labels, most)))
    return shown if len(labels) <= most else f"{shown} and {len(labels) - most:,} more"


def nearest(label: object, valid: Iterable[object], cutoff: float = 0.6) -> object | None:
    """Return the one of `valid` that `label` most looks like a misspelling of, or None."""
    # Comparing spellings is slow, and an error should come quickly.
    spellings = {str(each).casefold(): each for each in islice(valid, 20_000)}
    close = get_close_matches(str(label).strip().casefold(), spellings, n=1, cutoff=cutoff)
    return spellings[close[0]] if close else None


def repair(label: object, valid: Collection[object]) -> str:
    """Return the sentences that tell a user what to write in place of `label`.

    >>> repair("wett", ["dry", "wet"])
    "Did you mean 'wet'? Use one of 'dry', 'wet'."
    """
    guess = nearest(label, valid)
    choices = f"Use one of {listing(valid)}." if len(valid) else "There are none to choose from."
    return choices if guess is None else f"Did you mean {guess!r}? {choices}"


def count_of(what: str, value: object, least: int = 0) -> int:
    """Return `value` as an integer no smaller than `least`, or raise `ModelError`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ModelError(f"{what} must be a whole number, {least} or more, not {value!r}.")
    return int(value)
