"""A user's labels, frames and positions, and those of the model's file, put into a scene."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from pgm.checks import is_number, is_several
from pgm.drawing.labels import heading
from pgm.drawing.lines import Label, verbatim, with_maths
from pgm.drawing.options import Options
from pgm.drawing.scene import Frame, Scene, Table
from pgm.drawing.sketch import Point, Sketch, point_of
from pgm.errors import ModelError, PGMError


def add_labels(scene: Scene, sketch: Sketch, options: Options) -> None:
    """Write labels in place of names, in nodes and in the headers of their children's tables."""
    wanted = [(_keys(scene, name), verbatim(text)) for name, text in sketch.labels.items()]
    titles = {*(options.groups or ()), *(options.plates or ())}
    labels = (options.labels or {}).items()
    asked = [(name, text) for name, text in labels if name not in titles or _keys(scene, name)]
    # A label for one step of a variable overrides the label for all its steps.
    for name, text in sorted(asked, key=lambda pair: -len(scene.find(pair[0]))):
        keys = scene.find(name)
        wanted.append((list(keys), _label(text, f"The label of {name}")))
        if str(name).endswith("]") and len(keys) == 1:
            scene.change(keys[0], subscript="")
    for keys, label in wanted:
        for key in keys:
            for each in filter(None, (scene, scene.base)):
                each.change(key, label=label)

    headers: dict[Any, Label] = {}
    for key, node in scene.nodes.items():
        *above, last = heading(node)
        step = f"[{node.subscript}]" if node.subscript not in ("", "t") else ""
        headers[str(key)] = (*above, (*last, step)) if node.label else verbatim(str(key))
    for key, node in scene.nodes.items():
        if isinstance(body := node.body, Table) and node.role != "state":
            parents = [headers.get(name, name) for name in body.header[: body.keys]]
            scene.change(key, body=replace(body, header=[*parents, *body.header[body.keys :]]))


def asked_frames(scene: Scene, options: Options) -> list[Frame]:
    """Return the groups and plates that have a node in the picture."""
    frames = []
    for option, asked in {"groups": options.groups, "plates": options.plates}.items():
        for title, names in (asked or {}).items():
            one = not is_several(names) or _keys(scene, names)
            keys = {key for name in ([names] if one else names) for key in scene.find(name)}
            if not keys:
                raise ModelError(f"{title!r} in {option}= has no members.")
            if members := [key for key in scene.nodes if key in keys]:
                frames.append(Frame(_title(title, option, options), members, option == "plates"))
    return frames


def asked_positions(scene: Scene, positions: Mapping[Any, Any]) -> dict[Hashable, complex]:
    """Return the point of each node in the picture that `positions` names."""
    names: dict[complex, object] = {}
    points: dict[Hashable, complex] = {}
    for name, position in positions.items():
        point = complex(*point_of(name, position))
        key, *others = scene.find(name)
        if others:
            raise ModelError(f"{name} has a node at each step. Place each, as in '{name}[0]'.")
        if names.setdefault(point, name) != name:
            raise ModelError(f"{names[point]} and {name} have the same position, {position}.")
        if key in scene.nodes:
            points[key] = point
    return points


def saved_positions(scene: Scene, positions: Mapping[Any, Point]) -> dict[Hashable, complex]:
    """Return a file's positions, less those that pile up, as of nodes that were never placed."""
    keys = [key for key in scene.nodes if key in positions]
    points = np.array([complex(*positions[key]) for key in keys])
    is_unrolled = any(scene.nodes[key].subscript.isdigit() for key in scene.places.keys() - keys)
    if is_unrolled or len(set(points.tolist())) <= max(len(keys) / 2, 1):
        return {}
    apart = abs(points[:, None] - points)
    usual = np.median(np.where(apart > 0, apart, np.inf).min(axis=1))
    piled = np.tril(apart < usual / 4, k=-1).any(axis=1)
    return {key: complex(points[at]) for at, key in enumerate(keys) if not piled[at]}


def _keys(scene: Scene, name: object) -> list[Hashable]:
    """Return the keys that `name` stands for, or none if it is no name in this view."""
    try:
        return list(scene.find(name))
    except PGMError:
        return []


def _label(text: object, what: str) -> Label:
    if not (isinstance(text, str) or is_number(text)):
        raise ModelError(f"{what} is text, not {text!r}.")
    return with_maths(str(text))


def _title(title: object, option: str, options: Options) -> Label:
    if not (isinstance(title, str) or is_number(title)):
        raise ModelError(f"{option}= has titles as its keys, and {title!r} is not text.")
    if title in (labels := options.labels or {}):
        return _label(labels[title], f"The label of {title}")
    return verbatim(str(title))
