"""SMILE's identifiers, and the names that they stand for where a name is not one."""

import json
import re
from collections.abc import Iterable
from itertools import count

from pgm.formats.xml_tree import Element

NAMES = "pgm_names"
"""The property that holds a JSON object of the name behind each identifier that was made up."""
_LETTER = r"A-Za-z\x80-\U0010ffff"
_IDENTIFIER = rf"(?!.*\s)[{_LETTER}][{_LETTER}0-9_]*"


def identifiers(names: Iterable[str]) -> dict[str, str]:
    """Return a distinct identifier for each name.

    >>> identifiers(["Rain[0]", "Rain_0", "<5"])
    {'Rain[0]': 'Rain_0_2', 'Rain_0': 'Rain_0', '<5': 'x5'}
    """
    chosen = {name: name for name in names}
    taken = set(chosen)
    suffixes = count(2)
    for name in chosen:
        if not re.fullmatch(_IDENTIFIER, name):
            stem = re.sub(r"\W+", "_", name).strip("_")
            spelt = stem = stem if re.fullmatch(_IDENTIFIER, stem) else f"x{stem}"
            while spelt in taken:
                spelt = f"{stem}_{next(suffixes)}"
            chosen[name] = spelt
            taken.add(spelt)
    return chosen


def read_names(element: Element) -> dict[str, str]:
    """Return the name behind each identifier in the property `NAMES`."""
    try:
        return {spelt: str(name) for spelt, name in json.loads(element.content).items()}
    except (AttributeError, RecursionError, ValueError):
        raise element.fault("is not a JSON object. Delete it.") from None
