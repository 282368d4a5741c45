"""bnlearn's model strings, such as `[A][B|A][C|A:B]`, read and written."""

import re

from pgm.errors import FormatError, ModelError, repair
from pgm.graph.description import Description

MODEL_STRING = re.compile(r"\s*(?:\[[^\[\]]*\]\s*)+")


def read_bnlearn(text: str) -> Description:
    """Return the graph in a model string.

    >>> read_bnlearn("[A][B][C|A:B]").arcs
    [('A', 'C'), ('B', 'C')]
    """
    families: dict[str, list[str]] = {}
    for family in re.findall(r"\[(.*?)\]", text, re.DOTALL):
        child, bar, parents = (part.strip() for part in family.partition("|"))
        if child in families or re.search("[:,]", child):
            raise ModelError(f"Each variable has one bracket of its own, unlike [{family}].")
        families[child] = [parent.strip() for parent in parents.split(":")] if bar else []
    for child, listed in families.items():
        for parent in listed:
            if parent not in families:
                raise ModelError(
                    f"{child} has the parent {parent!r}, which has no bracket of its own. Put : "
                    f"between parents, as in [A][B][C|A:B]. {repair(parent, families)}"
                )
    return Description(
        list(families), [(up, child) for child in families for up in families[child]]
    )


def write_bnlearn(written: Description) -> str:
    """Return the model string of a graph that has nothing hidden."""
    if written.bidirected or written.marks.get("hidden"):
        raise FormatError("A model string cannot say what is hidden. Use to_dagitty().")
    families: dict[str, list[str]] = {str(name): [] for name in written.names}
    for name in families:
        if re.search(r"[\[\]|:,]|^\s|\s$", name):
            raise FormatError(f"A model string cannot hold the name {name!r}. Use to_dagitty().")
    for parent, child in written.arcs:
        families[str(child)].append(str(parent))
    return "".join(
        f"[{name}|{':'.join(parents)}]" if parents else f"[{name}]"
        for name, parents in families.items()
    )
