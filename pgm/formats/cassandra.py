"""Cassandra's text format for POMDPs, which pomdp-solve, SARSOP and ZMDP read."""

import re
from collections.abc import Iterator, Sequence
from math import isfinite

import numpy as np

from pgm.arrays import Array, Floats, Ints, Sparse
from pgm.data.states import States
from pgm.errors import FormatError, ModelError, repair
from pgm.formats import limits
from pgm.formats.source import Source, at_line, check_decoded, excerpt, within
from pgm.formats.wildcards import ANY, Entries
from pgm.nodes.row_sums import SUM_TOLERANCE, is_one
from pgm.solvers.chains.classes import as_sparse, sources
from pgm.templates.mdp import MDP
from pgm.templates.mdps.network import rewards_by_next_state
from pgm.templates.mdps.outcomes import Outcomes, varies
from pgm.templates.pomdp import POMDP

_LISTS = ("states", "actions", "observations")
_AXES = {
    "T": ("actions", "states", "states"),
    "O": ("actions", "states", "observations"),
    "R": ("actions", "states", "states", "observations"),
}
_HEADS = ("discount", "values", *_LISTS, "start", *_AXES)
_RESERVED = {*_HEADS, "uniform", "identity", "reset", "include", "exclude", "reward", "cost"}
_NUMBER = re.compile(r"[-+]?(\d++\.?\d*+|\.\d++)([eE][-+]?\d++)?", re.ASCII)
_WHOLE = re.compile(r"\d{1,18}", re.ASCII)
_NAME = re.compile(r"[A-Za-z][\w-]*", re.ASCII)


class _NotANumberError(FormatError):
    """The word at some `place` among a statement's numbers is none."""

    def __init__(self, place: int, word: str, what: str) -> None:
        advice = " Write decimals with a point, and spaces between numbers." * ("," in word)
        advice += f" A statement starts with {word}: and its colon." * (word in _HEADS)
        super().__init__(f"{what} has {excerpt(word)}, which is not a number.{advice}")
        self.place = place


def read(source: Source) -> POMDP:
    """Return the POMDP in a file. Costs become negative rewards."""
    reader = _Reader()
    for line, head, fields, body, lines in _statements(source.text()):
        try:
            reader.take(line, head, fields, body)
        except _NotANumberError as error:
            raise at_line(lines[error.place], str(error)) from None
        except (FormatError, ModelError) as error:
            raise at_line(line, error) from None
    return reader.model()


def _statements(text: str) -> Iterator[tuple[int, str, list[str], list[str], list[int]]]:
    """Yield each statement: its line, keyword and fields, and its other words and their lines."""
    words: list[str] = []
    lines: list[int] = []
    for line, content in enumerate(text.split("\n"), 1):
        content = content.partition("#")[0]
        check_decoded(content, line)
        words += content.replace(":", " : ").split()
        lines += [line] * (len(words) - len(lines))
    at = 0
    while at < len(words):
        first = at
        colon = _find_colon(words, at)
        head = " ".join(words[at : min(colon, at + 3)])
        if colon == len(words) or head not in (*_HEADS, "start include", "start exclude"):
            advice = repair(words[at], [f"{each}:" for each in _HEADS])
            raise at_line(lines[at], f"No statement starts with {excerpt(head)}. {advice}")
        at = colon + 1
        fields = []
        if head in _AXES:
            while words[at + 1 : at + 2] == [":"]:
                fields.append(words[at])
                at += 2
            fields += words[at : at + 1]
            at += 1
        end = _find_colon(words, at)
        if end < len(words):
            end -= 2 if words[end - 1] in ("include", "exclude") else 1
            if end < at:
                raise at_line(lines[first], f"The {head}: statement has a colon too many.")
        yield lines[first], head, fields, words[at:end], lines[at:end]
        at = end


def _find_colon(words: list[str], start: int) -> int:
    try:
        return words.index(":", start)
    except ValueError:
        return len(words)


def _numbers(words: Sequence[str], count: int, what: str) -> list[float]:
    for place, word in enumerate(words):
        if not (_NUMBER.fullmatch(word) and isfinite(float(word))):
            raise _NotANumberError(place, word, what)
    if len(words) != count:
        raise FormatError(f"{what} needs {count:,} number{'s' * (count > 1)}, not {len(words):,}.")
    return list(map(float, words))


class _Reader:
    """What the statements so far have said."""

    def __init__(self) -> None:
        self.given: set[str] = set()
        self.discount = 0.0
        self.sign = 1.0
        self.domains: dict[str, States] = {}
        self.places: dict[str, dict[str, int]] = {}
        self.start: Floats | None = None
        self.tables: dict[str, Entries] = {}

    def take(self, line: int, head: str, fields: list[str], body: list[str]) -> None:
        """Read one statement."""
        if head in _AXES:
            self._entries(line, head, fields, body)
            return
        keyword = head.split()[0]
        if keyword in self.given:
            raise FormatError(f"{keyword}: is given twice.")
        self.given.add(keyword)
        if head == "discount":
            [self.discount] = _numbers(body, 1, "discount:")
            if not 0 <= self.discount <= 1:
                raise FormatError(f"The discount must be from 0 to 1, not {body[0]}.")
        elif head == "values":
            if body not in (["reward"], ["cost"]):
                raise FormatError(f"values: is reward or cost, not {excerpt(' '.join(body))}.")
            self.sign = 1.0 if body == ["reward"] else -1.0
        elif head in _LISTS:
            self._declare(head, body)
        else:
            self.start = self._start(head, body)

    def _declare(self, head: str, names: list[str]) -> None:
        if len(names) == 1 and _WHOLE.fullmatch(names[0]):
            limits.check_numbers(int(names[0]), head)
            self.domains[head] = States(f"{head}:", range(int(names[0])))
            self.places[head] = {"*": ANY}
            return
        for place, name in enumerate(names):
            if name == "*" or "," in name or (_NUMBER.fullmatch(name) and name != str(place)):
                raise FormatError(
                    f"{head}: takes one count, or names with spaces between them, and "
                    f"{excerpt(name)} cannot be a name."
                )
        self.domains[head] = States(f"{head}:", names)
        self.places[head] = {name: place for place, name in enumerate(names)} | {"*": ANY}

    def _size(self, axis: str) -> int:
        if axis not in self.domains:
            raise FormatError(f"{axis}: must come before this.")
        return len(self.domains[axis])

    def _place(self, axis: str, word: str) -> int:
        if (place := self.places[axis].get(word)) is not None:
            return place
        if _WHOLE.fullmatch(word) and int(word) < self._size(axis):
            return int(word)
        advice = repair(word, self.domains[axis].labels)
        raise FormatError(f"{excerpt(word)} is not one of the {axis}. {advice}")

    def _start(self, head: str, body: list[str]) -> Floats:
        size = self._size("states")
        is_state = len(body) == 1 and _WHOLE.fullmatch(body[0]) and int(body[0]) < size
        if head == "start" and body == ["uniform"]:
            return np.full(size, 1 / size)
        if head == "start" and not is_state and any(map(_NUMBER.fullmatch, body)):
            chances = np.array(_numbers(body, size, "start:"))
            if not (0 <= chances.min() <= chances.max() <= 1 + SUM_TOLERANCE):
                raise FormatError("start: has a probability that is not from 0 to 1.")
            if not is_one(chances.sum()):
                raise FormatError(f"start: sums to {chances.sum():.6g}, not 1.")
            return chances
        named = np.zeros(size, np.bool_)
        for word in dict.fromkeys(body):
            named[slice(None) if word == "*" else self._place("states", word)] = True
        possible = ~named if head == "start exclude" else named
        if not possible.any():
            raise FormatError(f"{head}: leaves no state to start in.")
        return np.asarray(possible / possible.sum())

    def _entries(self, line: int, head: str, fields: list[str], body: list[str]) -> None:
        axes = _AXES[head]
        if head not in self.tables:
            self.tables[head] = Entries(f"{head}:", list(map(self._size, axes)))
        table = self.tables[head]
        if not len(axes) - 2 <= len(fields) <= len(axes):
            form = " : ".join(axis.removesuffix("s") for axis in axes)
            raise FormatError(f"Write {head}: {form} number, leaving out at most the last two.")
        cell = list(map(self._place, axes, fields))
        rest = table.shape[len(cell) :]
        if not rest:
            table.set(line, cell, *_numbers(body, 1, f"{head}:"))
        elif head != "R" and body == ["uniform"]:
            table.set(line, cell + [ANY] * len(rest), 1 / rest[-1])
        elif head != "R" and body == ["identity"]:
            if rest != [rest[-1]] * 2:
                raise FormatError("identity stands for a whole matrix, which must be square.")
            table.fill(line, cell, [np.arange(rest[0])] * 2, np.ones(rest[0]))
        elif head == "T" and body == ["reset"] and len(rest) == 1:
            if self.start is None:
                self.take(line, "start", [], ["uniform"])
            table.fill(line, cell, [np.arange(rest[0])], np.asarray(self.start))
        else:
            values = np.reshape(_numbers(body, int(np.prod(rest)), f"{head}:"), rest)
            table.fill(line, cell, values.nonzero(), values[values != 0])

    def _distributions(self, head: str) -> Sparse:
        """Return a table of probabilities, with the row `action × states + state`."""
        table = self.tables[head]
        matrix = table.matrix()
        with np.errstate(over="ignore", invalid="ignore"):
            sums = matrix.sum(axis=1)
        wrong = ~is_one(sums)
        wrong[sources(matrix)[matrix.data < 0]] = True
        if not wrong.any():
            return matrix
        row = int(wrong.argmax())
        action, state = divmod(row, table.shape[1])
        name = f"{head}: {self.domains['actions'][action]} : {self.domains['states'][state]}"
        if (line := table.last_line([action, state])) is None:
            raise FormatError(f"No line gives the probabilities of {name}.")
        if matrix[[row]].min() < 0:
            raise at_line(line, f"{name} has a negative probability.")
        raise at_line(line, f"The probabilities of {name} sum to {sums[row]:.6g}, not 1.")

    def _rewards(self, cells: list[Ints], sensor: Sparse) -> Floats:
        """Return the reward of each action, state and next state, averaged over observations."""
        table = self.tables["R"]
        if not table.names_last_axis:
            return table.at([*cells, np.zeros_like(cells[0])])
        rows = cells[0] * self._size("states") + cells[2]
        limits.check_numbers(int(np.diff(sensor.indptr)[rows].sum()), "R:")
        seen = sensor[rows]
        moves = sources(seen)
        rewards = table.at([*(each[moves] for each in cells), seen.indices])
        means = np.bincount(moves, seen.data * rewards) / seen.sum(axis=1)
        return np.asarray(np.where(varies(rewards, moves), means, rewards[seen.indptr[:-1]]))

    def model(self) -> POMDP:
        """Return the POMDP, once every statement has been read."""
        for head in _HEADS:
            if head not in (*self.given, *self.tables, "values", "start"):
                raise FormatError(f"The file has no {head}: statement.")
        states, actions, observations = (self.domains[axis].labels for axis in _LISTS)
        moves = self._distributions("T")
        sensor = self._distributions("O")
        action, state = np.divmod(sources(moves), len(states))
        arrival = moves.indices.astype(np.int64)
        rewards = self.sign * self._rewards([action, state, arrival], sensor) + 0.0
        outcomes = Outcomes(state, action, arrival, moves.data, rewards, arrival < 0)
        with within("The model"):
            mdp = MDP._restore(self.discount, states, actions, outcomes)
            return POMDP._restore(mdp, observations, sensor, self.start)


def write(model: object) -> str:
    """Return the text of the file. The end of an episode becomes a state that stays put."""
    if not isinstance(model, POMDP):
        raise FormatError(f"It holds a POMDP, and not a {type(model).__name__}.")
    lines = [f"discount: {_spelt(model.discount)}", "values: reward"]
    names = []
    for head, labels in zip(_LISTS, (model.states, model.actions, model.observations), strict=True):
        words = list(map(str, labels))
        names.append(words)
        lines.append(f"{head}: {_declaration(words)}")
    states, actions, observations = names
    lines += ["start:", " ".join(map(_spelt, model._hidden.initial)), ""]

    def entries(head: str, matrix: Sparse, columns: list[str], tail: str = "") -> list[str]:
        rows = (f"{head}: {action} : {state}" for action in actions for state in states)
        return [
            f"{row} : {columns[matrix.indices[at]]}{tail} {_spelt(matrix.data[at])}"
            for number, row in enumerate(rows)
            for at in range(*matrix.indptr[number : number + 2])
        ]

    problem = model._hidden.problem
    lines += [*entries("T", problem.transitions, states), ""]
    lines += [*entries("O", problem.sensor, observations), ""]
    if (by_arrival := rewards_by_next_state(model._hidden.closed)) is not None:
        paying = entries("R", by_arrival[model._hidden.pairs.ravel()], states, " : *")
    else:
        paying = entries("R", as_sparse(problem.rewards.reshape(-1, 1)), ["*"], " : *")
    return "\n".join([*lines, *(paying or ["R: * : * : * : * 0.0"]), ""])


def _declaration(names: list[str]) -> str:
    if names == list(map(str, range(len(names)))):
        return str(len(names))
    for name in names:
        if not _NAME.fullmatch(name) or name in _RESERVED:
            raise FormatError(
                f"{excerpt(name)} cannot be a name there. A name starts with a letter, has only "
                "letters, digits, - and _, and is no keyword; or else the labels are 0, 1, …"
            )
    if len(set(names)) < len(names):
        raise FormatError("Two labels have the same text.")
    return " ".join(names)


def _spelt(number: float | Array) -> str:
    """Return a number without an exponent, which some solvers cannot read."""
    return np.format_float_positional(float(number), trim="0")
