"""JSON text: strict reading, objects whose fields are checked, and a layout fit to be read."""

import json
from collections import Counter
from collections.abc import Collection
from typing import Any, NoReturn

import numpy as np

from pgm.arrays import Floats, Ints
from pgm.errors import FormatError, PGMError, repair
from pgm.formats import limits
from pgm.formats.source import at_line, excerpt

_KINDS = {
    list: "a list",
    dict: "an object",
    str: "text",
    bool: "true or false",
    int: "an integer",
    float: "a number",
}
_REQUIRED: Any = object()


def parse(text: str) -> Any:
    """Return the value in `text`."""
    try:
        return json.loads(text, object_pairs_hook=_object, parse_constant=_constant)
    except PGMError:
        raise
    except json.JSONDecodeError as error:
        cause = f"The JSON is broken or cut short: {error.msg}, at column {error.colno}."
        raise at_line(error.lineno, cause) from None
    except RecursionError:
        raise limits.too_deep() from None
    except ValueError:
        raise FormatError("An integer has too many digits.") from None


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise FormatError(f"An object has the field {key!r} twice.")
    return fields


def _constant(word: str) -> NoReturn:
    raise FormatError(f"JSON has no number {word}.")


def shown(value: Any) -> str:
    """Return a value for a message, without walking into one that may be huge or deep."""
    return _KINDS[type(value)] if isinstance(value, list | dict) else excerpt(json.dumps(value))


class Fields:
    """An object, called `owner` in messages, whose fields are each taken once."""

    def __init__(self, value: Any, owner: str) -> None:
        if not isinstance(value, dict):
            raise FormatError(f"{owner} must be an object, not {shown(value)}.")
        self._left = dict(value)
        self._asked = list[str]()
        self.owner = owner

    def __contains__(self, key: str) -> bool:
        return key in self._left

    def holds_object(self, key: str) -> bool:
        """Return whether a field is there, and is an object."""
        return isinstance(self._left.get(key), dict)

    def take(self, key: str, kind: type | None = None, default: Any = _REQUIRED) -> Any:
        """Return a field, which must be of the type `kind`."""
        self._asked.append(key)
        if key not in self._left:
            if default is _REQUIRED:
                raise FormatError(f'{self.owner} has no "{key}".')
            return default
        value = self._left.pop(key)
        if kind is not None and type(value) is not kind and (kind, type(value)) != (float, int):
            raise self.fault(key, f"must be {_KINDS[kind]}, not {shown(value)}.")
        return value

    def choice(self, key: str, choices: Collection[str]) -> str:
        """Return a field that is one of `choices`."""
        value: str = self.take(key, str)
        if value not in choices:
            raise self.fault(key, f"is {excerpt(value)}. {repair(value, choices)}")
        return value

    def array(self, key: str) -> Floats:
        """Return nested lists of numbers."""
        try:
            return np.array(self.take(key, list), dtype=np.float64)
        except PGMError:
            raise
        except (TypeError, ValueError, OverflowError):
            raise self.fault(key, "must hold only numbers, in lists of equal length.") from None

    def numbers(self, key: str, *shape: int | None) -> Floats:
        """Return nested lists of numbers with this `shape`, in which None is any length."""
        values = self.array(key)
        wanted = tuple(len(values) if size is None else size for size in shape)
        if values.shape != wanted:
            needed = f"needs {wanted}" if max(wanted) <= limits.NUMBERS else "needs far more"
            raise self.fault(key, f"has shape {values.shape}, but {needed}.")
        return values

    def positions(self, key: str, length: int, size: int, least: int = 0) -> Ints:
        """Return a list of `length` integers below `size`."""
        values = self.numbers(key, length)
        if not ((least <= values) & (values < size) & (values == np.floor(values))).all():
            raise self.fault(key, f"must hold integers from {least} to {size - 1}.")
        return values.astype(np.int64)

    def fault(self, key: str, cause: str) -> FormatError:
        """Return the error that says that a field `cause`."""
        return FormatError(f'{self.owner}: "{key}" {cause}')

    def finish(self) -> None:
        """Refuse any field that was not taken, whose meaning would otherwise be lost."""
        for key in self._left:
            raise FormatError(
                f"{self.owner} has the unknown field {key!r}. {repair(key, self._asked)}"
            )


class Record(dict[str, Any]):
    """An object that is written with a line for each field."""


def laid_out(value: Any, indent: str = "") -> str:
    """Return JSON with a line for each field of a `Record`, and for each row of a matrix."""
    inner = indent + "  "
    if isinstance(value, Record):
        lines = [f'{inner}"{key}": {laid_out(each, inner)}' for key, each in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, np.ndarray):
        spread, value = value.ndim > 1 and len(value) > 1, value.tolist()
    else:
        spread = isinstance(value, list) and any(isinstance(each, Record) for each in value[:1])
    if spread:
        return "[\n" + ",\n".join(inner + laid_out(each, inner) for each in value) + f"\n{indent}]"
    return json.dumps(value, ensure_ascii=False, allow_nan=False)
