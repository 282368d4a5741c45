"""A stream over a network with decisions, in which an action may follow the belief it rests on."""

from collections import deque
from copy import copy
from typing import Any

from pgm.data.evidence import evidence_items
from pgm.data.states import is_missing
from pgm.errors import EvidenceError
from pgm.networks.actions import Acted
from pgm.networks.number_stream import NumberStream
from pgm.networks.roles import LAGGED
from pgm.networks.stream import Stream


class ActionStream(Stream[Any]):
    """A stream whose observations may also give the action of the step before, as "Move[t-1]"."""

    _model: Acted
    _latest: tuple[dict[str, Any], dict[Any, Any]] | None = None
    """The stream's fields before the latest observation, and that observation."""

    def update(self, observation: object = None) -> Any:
        now, late = self._split(observation)
        # Working on a copy leaves this stream as it was if the observation is refused.
        stream = self._copied(vars(self))
        latest = {} if self._latest is None else self._latest[1]
        if self._latest is not None and (late := self._news(late, latest)):
            stream = self._copied(self._latest[0])
            super(ActionStream, stream).update(latest | late)
        elif late:
            raise EvidenceError("The first step has no step before it, so no action came earlier.")
        self._require_actions(latest | late)
        before = vars(self._copied(vars(stream)))
        answer = super(ActionStream, stream).update(now)
        vars(self).update(vars(stream), _latest=(before, now))
        return answer

    def _copied(self, fields: dict[str, Any]) -> "ActionStream":
        stream = object.__new__(type(self))
        for name, value in fields.items():
            vars(stream)[name] = copy(value) if isinstance(value, deque | dict) else value
        stream._latest = None
        return stream

    def _split(self, observation: object) -> tuple[dict[Any, Any], dict[Any, Any]]:
        """Return the evidence on this step, and the actions of the step before."""
        model = self._model
        parts: tuple[dict[Any, Any], dict[Any, Any]] = {}, {}
        for name, value in evidence_items(observation):
            lagged = LAGGED.fullmatch(str(name))
            is_late = bool(lagged and lagged[2] == "1")
            variable = model._model._names.position(lagged[1] if lagged and is_late else name)
            model._refuse_utilities([variable])
            if is_late and variable not in model._decisions:
                raise EvidenceError(f"Only an action can be given a step late, and not {name}.")
            if model.variables[variable] in parts[is_late]:
                raise EvidenceError(f"The evidence names {name} twice.")
            if not is_missing(value):
                parts[is_late][model.variables[variable]] = value
        return parts

    def _news(self, late: dict[Any, Any], latest: dict[Any, Any]) -> dict[Any, Any]:
        """Return the `late` actions that the `latest` observation did not have."""
        for name in late.keys() & latest.keys():
            actions = self._model._observables[self._model._names.position(name)]
            if actions.position(late[name]) != actions.position(latest[name]):
                raise EvidenceError(f"{name} was {latest[name]!r} a step ago, not {late[name]!r}.")
        return {name: action for name, action in late.items() if name not in latest}

    def _require_actions(self, latest: dict[Any, Any]) -> None:
        """Refuse to go on from a step at which an action that has effects is unknown."""
        model = self._model
        for decision in model._decisions if self.steps else ():
            name = model.variables[decision]
            has_effects = model._delays[decision].keys() - {decision, *model._limits}
            if has_effects and name not in latest and not model._is_static(decision):
                where = f'step {self.steps - 1}, which can still come as "{name}[t-1]"'
                raise model._no_action(decision, where)


class ActionNumberStream(ActionStream, NumberStream):
    """The same for a model with linked numbers, or that is asked about a number."""
