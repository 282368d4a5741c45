"""The posteriors of the steps after the evidence."""

from collections.abc import Sequence

import numpy as np

from pgm.arrays import Floats
from pgm.errors import TooLargeError
from pgm.factors.sequences import Sequences
from pgm.inference.hmm.forecast import Autoregression, TooManyPathsError
from pgm.inference.hmm.regimes import Regimes
from pgm.inference.kalman.series import Series, switches_of
from pgm.networks.forecasts import normal_summary
from pgm.networks.temporal import Temporal


def ahead(
    model: Temporal,
    sequences: Sequences,
    asked: Sequence[int],
    steps: int,
    quantiles: Sequence[float],
) -> dict[int, Floats]:
    """Return each asked variable's posterior, or its summary, in the last `steps` blank rows."""
    rows = sequences.last_rows(steps)
    firsts = rows[::steps]
    method = model._method
    own = []
    if isinstance(method, Regimes):
        series = Series(method.graph, sequences)
        switched = [v for v in asked if not model._domains[v] and switches_of(method.graph, v)]
        own = [v for v in switched if Autoregression.suits(series, v, firsts)]
    others = [variable for variable in asked if variable not in own]
    if own and isinstance(method, Regimes):
        others = list(dict.fromkeys([*others, method.regime]))
    found = model._answering(others).latest(sequences, others, steps)
    found = model._summaries(found, sequences, rows, False, quantiles)
    for variable in own:
        assert isinstance(method, Regimes)
        line = Autoregression(method, variable)
        values = series.numbers(variable)
        try:
            summaries = [
                normal_summary(mixture, quantiles)[0]
                for first, belief in zip(firsts, found[method.regime][::steps], strict=True)
                for mixture in line.forecast(values[:first], belief, steps, bool(quantiles))
            ]
        except TooManyPathsError as error:
            raise TooLargeError(
                f"The forecast of {model.variables[variable]} is a mixture whose parts multiply at "
                f"every step, so it has exact quantiles for only {error.steps} steps. Its mean and "
                "std are exact for any number: leave out quantiles=. Or use particle_filter(), "
                "with blank rows for the steps ahead."
            ) from None
        found[variable] = np.array(summaries)
    return {variable: found[variable] for variable in asked}
