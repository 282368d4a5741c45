"""What version 2 adds about the variables: which are hidden, their parts in a study, and places."""

from typing import Any

from pgm.formats.native.nodes import named, read_names
from pgm.formats.native.syntax import Fields, Record
from pgm.graph.dag import DAG
from pgm.graph.description import ROLES
from pgm.graph.reading import read_sketch
from pgm.networks.network import Network


def write_marks(model: object) -> dict[str, Any]:
    """Return those of the fields that `model` needs."""
    if not isinstance(model, DAG | Network):
        return {}
    fields: dict[str, Any] = {"hidden": list(model.hidden)}
    if isinstance(model, DAG):
        fields["bidirected"] = model.bidirected
        fields |= {role: list(getattr(model, role)) for role in ROLES}
    fields["positions"] = [Record(name=name, at=at) for name, at in model.positions.items()]
    fields["labels"] = [Record(name=name, text=text) for name, text in model.labels.items()]
    return {key: value for key, value in fields.items() if value}


def with_marks(model: Any, fields: Fields) -> Any:
    """Return `model` with what the file's `fields` say of its variables."""
    if not isinstance(model, DAG | Network):
        return model
    hidden = read_names(fields, "hidden") if "hidden" in fields else []
    positions = _by_name(fields, "positions", "at", list)
    labels = _by_name(fields, "labels", "text", str)
    if isinstance(model, Network):
        return model._with_hidden(hidden)._sketched(read_sketch(model._names, positions, labels))
    roles: dict[str, Any] = {role: read_names(fields, role) for role in ROLES if role in fields}
    pairs = fields.take("bidirected", list, [])
    return DAG(model, hidden=hidden, bidirected=pairs, positions=positions, labels=labels, **roles)


def _by_name(fields: Fields, key: str, part: str, kind: type) -> dict[Any, Any]:
    found = {}
    for record in fields.take(key, list, []):
        name, own = named(record, "variable")
        found[name] = own.take(part, kind)
        own.finish()
    return found
