"""The cases behind each fitted node, so that a loaded model can be updated."""

from dataclasses import fields as fields_of
from typing import Any

import numpy as np

from pgm.arrays import Floats, is_sparse
from pgm.errors import FormatError, listing
from pgm.formats.native.nodes import named, read_sparse, write_values
from pgm.formats.native.syntax import Fields, Record
from pgm.networks.network import Network
from pgm.nodes.chance import ChanceNode
from pgm.nodes.experience import Experience
from pgm.nodes.gaussian import Gaussian
from pgm.nodes.root_moments import RootMoments
from pgm.nodes.statistics import Counts, Moments, Sums
from pgm.nodes.training import with_nodes
from pgm.templates.markov_chain import SparseChain

_HELD = ("mean", "coefficients", "cov")
_FLAGS = {"prior": "has_prior", "fixed": "is_fixed", "blank": "was_blank"}


def write_experience(model: object) -> dict[str, Any]:
    """Return the field that holds what `model` was fitted to, if it was."""
    nodes = model.nodes if isinstance(model, Network) and not isinstance(model, SparseChain) else ()
    found = {node.name: getattr(node, "_experience", None) for node in nodes}
    records = [Record(name=name, **_record(each)) for name, each in found.items() if each]
    return {"experience": records} if records else {}


def _record(experience: Experience) -> dict[str, Any]:
    record: dict[str, Any] = {
        key: True for key, flag in _FLAGS.items() if getattr(experience, flag)
    }
    if experience.pseudocount:
        record["pseudocount"] = experience.pseudocount
    if isinstance(statistics := experience.statistics, Counts):
        record["counts"] = write_values(statistics.cells)
    elif statistics is not None:
        record |= {field.name: getattr(statistics, field.name) for field in fields_of(statistics)}
    if experience.seen is not None:
        record["seen"] = experience.seen
    if experience.held:
        record["held"] = sorted(experience.held)
    if experience.held_rows is not None:
        record["held_rows"] = experience.held_rows
    if experience.values:
        record["values"] = [values.tolist() for values in experience.values]
    return record


def with_experience(model: Any, fields: Fields) -> Any:
    """Return `model` with the cases that the file's `fields` list for its nodes."""
    if not isinstance(model, Network) or "experience" not in fields:
        return model
    nodes = list(model.nodes)
    for record in fields.take("experience", list):
        name, own = named(record, "experience of")
        node = nodes[place := model._place(name)]
        if not isinstance(node, ChanceNode) or node._experience is not None:
            raise FormatError(f"{own.owner} is given twice, or is not that of a chance node.")
        nodes[place] = node._changed(_experience=_experience(node, own))
        own.finish()
    return with_nodes(model, nodes)


def _experience(node: ChanceNode[Any], fields: Fields) -> Experience:
    rows = node._row_count
    pseudocount = fields.take("pseudocount", float, 0.0)
    if not 0 <= pseudocount <= 1e100:
        raise fields.fault("pseudocount", "must be from 0 to 1e100.")
    held = fields.take("held", list, [])
    if not all(each in _HELD for each in held):
        raise fields.fault("held", f"lists some of {listing(_HELD)}.")
    statistics = _statistics(node, fields)
    is_held = node._domain is not None and "held_rows" in fields
    has_values = isinstance(node, Gaussian) and "values" in fields
    return Experience(
        statistics,
        seen=_amounts(fields, "seen", rows) if "seen" in fields else None,
        pseudocount=float(pseudocount),
        held=frozenset(held),
        held_rows=fields.positions("held_rows", rows, 2) == 1 if is_held else None,
        values=_values(node, fields) if has_values else (),
        **{flag: fields.take(key, bool, False) for key, flag in _FLAGS.items()},
    )


def _statistics(node: Any, fields: Fields) -> Any:
    rows = node._row_count
    if not any(key in fields for key in ("counts", "weights", "totals")):
        return None
    if node._domain is not None:
        if not fields.holds_object("counts"):
            return Counts(_amounts(fields, "counts", rows, len(node._domain)))
        cells = read_sparse(fields, "counts", (rows, len(node._domain)))
        _checked(fields, "counts", cells)
        return Counts(cells)
    if not isinstance(node, Gaussian):
        totals = _amounts(fields, "totals", rows, len(node.components or [None]))
        cases = _checked(fields, "cases", fields.array("cases"))
        if cases.shape not in (totals.shape, (rows, 1)):
            raise fields.fault("cases", f"has shape {cases.shape}, but needs {totals.shape}.")
        return Sums(totals, cases, fields.take("constant", float))
    width = sum(node._linear.weights.shape[1:])
    weights = _amounts(fields, "weights", rows)
    means = _finite(fields, "means", rows, width)
    if "roots" in fields:
        return RootMoments(weights, means, _finite(fields, "roots", rows, width, width))
    scatters = _finite(fields, "scatters", rows, width, width)
    _checked(fields, "scatters", scatters.diagonal(axis1=1, axis2=2))
    return Moments(weights, means, scatters)


def _values(node: Any, fields: Fields) -> tuple[Floats, ...]:
    entries = fields.take("values", list)
    if len(entries) != len(node.components or [None]):
        raise fields.fault("values", "needs a list for each entry of the variable.")
    return tuple([_finite(Fields({"values": e}, fields.owner), "values", None) for e in entries])


def _finite(fields: Fields, key: str, *shape: int | None) -> Floats:
    values = fields.numbers(key, *shape)
    _checked(fields, key, abs(values))
    return values


def _amounts(fields: Fields, key: str, *shape: int) -> Floats:
    values = fields.numbers(key, *shape)
    _checked(fields, key, values)
    return values


def _checked(fields: Fields, key: str, values: Any) -> Any:
    entries = values.data if is_sparse(values) else values
    if not (np.isfinite(entries) & (entries >= 0)).all():
        raise fields.fault(key, "has a number that is not finite, or a negative count.")
    return values
