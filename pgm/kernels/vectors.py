"""Short vectors of numbers, which compiled kernels keep in registers.

A compiler vectorises long loops well, but not the short ones in one step of a recursion. These
functions say outright what to do, in LLVM instructions that suit any processor. They exist only
inside kernels. Vectors also take `+`, `-`, `*` and `/`, with each other or with a number.

numba compiles a function anew for each length of tuple, so `Lanes`, the length of a vector, is
given as a tuple that long. Arrays are flat, and their bounds are checked whenever numba's are.
"""

import operator
from collections.abc import Callable
from functools import cache, cached_property, partial
from inspect import signature
from types import FunctionType
from typing import Any, TypeAlias

from pgm.arrays import Floats
from pgm.kernels.jit import Kernel, inline, unsigned

Vector: TypeAlias = Any
Lanes: TypeAlias = tuple[int, ...]

_ARITHMETIC = {
    operator.add: "fadd",
    operator.sub: "fsub",
    operator.mul: "fmul",
    operator.truediv: "fdiv",
}
_instructions: list[tuple[Callable[..., Any], str]] = []


class _Call:
    """One call of a vector function, while numba writes its instructions."""

    def __init__(self, context: Any, builder: Any, kinds: Any) -> None:
        from llvmlite import ir  # type: ignore[import-untyped]

        self.ir = ir
        self.context = context
        self.builder = builder
        self.kinds = kinds.args
        self.lanes = next(k.lanes for k in (kinds.return_type, *kinds.args) if hasattr(k, "lanes"))
        self.int = ir.IntType(32)
        self.vector = ir.VectorType(ir.DoubleType(), self.lanes)

    def shuffle(self, vector: Any, places: list[int]) -> Any:
        order = self.ir.VectorType(self.int, len(places))(places)
        return self.builder.shuffle_vector(vector, vector, order)

    def broadcast(self, value: Any) -> Any:
        if isinstance(value.type, self.ir.VectorType):
            return value
        blank = self.ir.VectorType(value.type, self.lanes)(self.ir.Undefined)
        first = self.builder.insert_element(blank, value, self.int(0))
        return self.shuffle(first, [0] * self.lanes)

    def address(self, array: Any, at: Any, vector: Any, count: Any = None) -> Any:
        """Return a pointer to a `vector` at `array[at]`, of which `count` lanes are used."""
        from numba import config, types

        kind = self.kinds[1]
        if config.BOUNDSCHECK:
            used = at.type(self.lanes)
            if count is not None:
                used = self.builder.select(self.builder.icmp_signed("<", count, used), count, used)
            read = self.context.get_function(operator.getitem, kind.dtype(kind, types.uint64))
            read(self.builder, (array, at))
            read(self.builder, (array, self.builder.sub(self.builder.add(at, used), at.type(1))))
        data = self.context.make_array(kind)(self.context, self.builder, array).data
        return self.builder.bitcast(self.builder.gep(data, [at]), vector.as_pointer())

    def fold(self, join: Callable[[Any, Any], Any], vector: Any) -> Any:
        while half := vector.type.count // 2:
            low = self.shuffle(vector, list(range(half)))
            high = self.shuffle(vector, list(range(half, 2 * half)))
            vector = join(low, high)
        return self.builder.extract_element(vector, self.int(0))


def _instruction(result: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Mark a function that writes instructions. Kernels call it without its first argument."""

    def mark(write: Callable[..., Any]) -> Callable[..., Any]:
        _instructions.append((write, result))
        return write

    return mark


@_instruction("vector")
def full(call: _Call, lanes: Lanes, number: float) -> Vector:
    """Return the vector that has `number` in every lane."""
    return call.broadcast(number)


@_instruction("vector")
def load(call: _Call, lanes: Lanes, array: Floats, at: int) -> Vector:
    """Return the numbers from `array[at]` on."""
    return call.builder.load(call.address(array, at, call.vector), align=8)


@_instruction("vector")
def load_some(call: _Call, lanes: Lanes, array: Floats, at: int, count: Any, rest: float) -> Vector:
    """Like `load`, but only the first `count` lanes are read, and any others hold `rest`."""
    places = call.ir.VectorType(count.type, call.lanes)(list(range(call.lanes)))
    mask = call.builder.icmp_signed("<", places, call.broadcast(count))
    values = [call.address(array, at, call.vector, count), call.int(8), mask, call.broadcast(rest)]
    kind = call.ir.FunctionType(call.vector, [value.type for value in values])
    name = f"llvm.masked.load.v{call.lanes}f64.p0"
    return call.builder.call(call.builder.module.declare_intrinsic(name, fnty=kind), values)


@_instruction("nothing")
def store(call: _Call, vector: Vector, array: Any, at: int) -> Any:
    """Write `vector` from `array[at]` on. The array may hold whole numbers."""
    cell = call.context.get_data_type(call.kinds[1].dtype)
    if isinstance(cell, call.ir.IntType):
        vector = call.builder.fptosi(vector, call.ir.VectorType(cell, call.lanes))
    call.builder.store(vector, call.address(array, at, vector.type), align=1)
    return call.context.get_dummy_value()


@_instruction("number")
def lane(call: _Call, vector: Vector, place: int) -> Any:
    """Return the number in one lane."""
    return call.builder.extract_element(vector, place)


@_instruction("vector")
def if_above(call: _Call, a: Vector, b: Vector, then: Vector, otherwise: Vector) -> Vector:
    """Return `then` in the lanes where `a > b`, and `otherwise` in the rest."""
    above = call.builder.fcmp_ordered(">", call.broadcast(a), call.broadcast(b))
    return call.builder.select(above, call.broadcast(then), call.broadcast(otherwise))


@_instruction("vector")
def greater(call: _Call, a: Vector, b: Vector) -> Vector:
    """Return the greater of `a` and `b` in each lane."""
    return if_above(call, a, b, a, b)


@_instruction("number")
def total(call: _Call, vector: Vector) -> Any:
    """Return the sum of the lanes."""
    return call.fold(call.builder.fadd, vector)


@_instruction("number")
def greatest(call: _Call, vector: Vector) -> Any:
    """Return the greatest lane."""
    return call.fold(partial(greater, call), vector)


@inline
def store_some(lanes: Lanes, vector: Vector, array: Floats, at: int, count: int) -> None:
    """Like `store`, but only the first `count` lanes are written."""
    if count >= len(lanes):
        store(vector, array, at)
        return
    for place in range(len(lanes) - 1):
        if place < count:
            array[unsigned(at + place)] = lane(vector, place)


def _arithmetic(instruction: str, call: _Call, a: Vector, b: Vector) -> Vector:
    # A product may fuse with a sum, but nothing may be reordered.
    emit = getattr(call.builder, instruction)
    return emit(call.broadcast(a), call.broadcast(b), flags=["contract"])


@cache
def _teach_numba() -> None:
    """Give numba the type of a vector, and the instructions for each function."""
    from llvmlite import ir
    from numba import extending, types

    class VectorType(types.Type):  # type: ignore[misc]
        def __init__(self, lanes: int) -> None:
            self.lanes = lanes
            super().__init__(f"Vector{lanes}")

    @extending.register_model(VectorType)
    class VectorModel(extending.models.PrimitiveModel):  # type: ignore[misc]
        def __init__(self, manager: Any, kind: VectorType) -> None:
            super().__init__(manager, kind, ir.VectorType(ir.DoubleType(), kind.lanes))

    def teach(function: Any, write: Any, result: str, *forms: tuple[Any, ...]) -> None:
        def result_type(*kinds: Any) -> Any:
            if result != "vector":
                return types.float64 if result == "number" else types.none
            if function not in _ARITHMETIC and hasattr(kinds[0], "count"):
                return VectorType(kinds[0].count)
            return next((kind for kind in kinds if isinstance(kind, VectorType)), None)

        def lower(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
            return write(_Call(context, builder, kinds), *values)

        result_type.__signature__ = signature(partial(write, None))  # type: ignore[attr-defined]
        extending.type_callable(function)(lambda context: result_type)
        for form in forms:
            extending.lower_builtin(function, *form)(lower)

    pairs = (VectorType, VectorType), (VectorType, types.Float), (types.Float, VectorType)
    for function, instruction in _ARITHMETIC.items():
        teach(function, partial(_arithmetic, instruction), "vector", *pairs)
    for write, result in _instructions:
        teach(write, write, result, (types.VarArg(types.Any),))


class VectorKernel(Kernel[..., Any]):
    """A kernel that uses vectors. One that takes `Lanes` has a `VectorKernel` for each `length`."""

    def __init__(self, source: Any, compile_seconds: float, length: int = 0) -> None:
        copy = FunctionType(source.__code__, source.__globals__, f"{source.__name__}{length or ''}")
        copy.__annotations__ = source.__annotations__
        super().__init__(copy, compile_seconds)

    @cached_property
    def compiled(self) -> Any:
        _teach_numba()
        return super().compiled
