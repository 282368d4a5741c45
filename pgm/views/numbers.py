"""Beliefs about Gaussian variables: a histogram with its mean and spread, or a table of those."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from pgm.drawing.options import Options
from pgm.drawing.scene import Bar, Bars, Scene
from pgm.drawing.text import number, percent
from pgm.views.bodies import bar, table
from pgm.views.protocols import Name

_BINS = 7
_TAIL = 0.005
_MOST_HISTOGRAMS = 60
"""Each takes a query. More variables than this get their means and spreads from one pass."""


def add_numbers(scene: Scene, model: Any, names: Sequence[Name], options: Options) -> None:
    """Show the posterior of each of the Gaussian variables `names`."""
    if len(names) > _MOST_HISTOGRAMS and options.around is None:
        moments = model.marginals(options.given, options.do).numeric
        for name in [name for name in names if name in moments.index]:
            add_moments(scene, name, moments["mean"][name], moments["std"][name], options)
        names = [name for name in names if name not in moments.index]
    for name in names:
        belief = model.query(name, options.given, options.do)
        add_moments(scene, name, belief.mean, belief.std, options)
        if not np.ndim(belief.mean) and belief.std > 1e-12 * abs(belief.mean):
            scene.change(name, body=_histogram(belief, options))


def add_moments(scene: Scene, key: Name, mean: Any, std: Any, options: Options) -> None:
    """Show the `mean` and `std` of a number or of each part of a vector."""
    if np.ndim(mean):
        rows = zip(mean, std, strict=True)
        scene.change(key, body=table([""], [mean.index], ["mean", "std"], rows, options))
    else:
        scene.change(key, note=_summary(mean, std, options) if std < np.inf else "unknown")


def _summary(mean: float, std: float, options: Options) -> str:
    """Return "mean ± std", with enough of the mean's digits to reach those of the std."""
    if options.digits is not None:
        return f"{mean:z,.{options.digits}f} ± {std:,.{options.digits}f}"
    return f"{_to(mean, std / 100)} ± {_to(std, std / 100)}" if std else f"= {number(mean)}"


def _to(value: float, step: float) -> str:
    """Return `value` down to the leading digit of `step`."""
    last = math.floor(math.log10(step) + 1e-9)
    if last >= -5 and abs(value) < 1e12:
        return f"{value:z,.{max(-last, 0)}f}"
    first = math.floor(math.log10(max(abs(value), step)))
    return f"{value:z.{min(first - last + 1, 16)}g}"


def _histogram(belief: Any, options: Options) -> Bars:
    """Return bins with round edges. The outer two take the tails."""
    low, high = belief.quantile([_TAIL, 1 - _TAIL])
    least = max(high - low, belief.std) / (_BINS - 1)
    unit = 10.0 ** math.floor(math.log10(least))
    multiple = next(each for each in (1, 2, 3, 4, 5, 10) if each * unit >= least)
    step = multiple * unit
    edges = (round((low + high) / 2 / step - _BINS / 2 + 1) + np.arange(_BINS - 1)) * step
    shares = np.diff([0, *belief.cdf(edges), 1]).clip(0)
    texts = [_to(edge, step) for edge in edges]
    labels = [f"≤ {texts[0]}", *(f"{a} to {b}" for a, b in pairwise(texts)), f"> {texts[-1]}"]
    shown = [replace(bar(*pair, options), state=None) for pair in zip(labels, shares, strict=True)]
    widest = max(percent(share, options.digits) for share in (1, 1 - 1e-13))
    return Bars(shown, fullest=Bars([Bar("-00.00 to -00.00", 1, widest)] * _BINS))
