"""The LLVM instructions for the functions in `vectors`, which suit any processor."""

import math
import operator
from functools import cache, partial, partialmethod
from typing import Any

LEAST_LOG = -690.0
"""The log of about 1e-300, which is a little above the numbers that are slow and imprecise."""
_ROUNDER = 1.5 * 2**52 + 1023
"""Adding this rounds to a whole number k, and leaves the exponent of 2^k in the lowest bits."""


class _Writer:
    """Writes one call of a function as LLVM instructions, in the method of the same name."""

    def __init__(self, context: Any, builder: Any, signature: Any) -> None:
        from llvmlite import ir  # type: ignore[import-untyped]

        self.ir, self.context, self.builder, self.signature = ir, context, builder, signature
        kinds = signature.return_type, *signature.args
        self.lanes = next((k.lanes for k in kinds if hasattr(k, "lanes")), None) or len(kinds[1])
        self.int, self.vector = ir.IntType(32), ir.VectorType(ir.DoubleType(), self.lanes)

    def write(self, name: str, values: Any) -> Any:
        values = [
            self.context.make_array(kind)(self.context, self.builder, value).data
            if hasattr(kind, "ndim")
            else value
            for kind, value in zip(self.signature.args, values, strict=True)
        ]
        return getattr(self, name)(*values) or self.context.get_dummy_value()

    def _shuffle(self, vector: Any, places: Any) -> Any:
        order = self.ir.VectorType(self.int, len(places))(list(places))
        return self.builder.shuffle_vector(vector, vector, order)

    def _spread(self, value: Any) -> Any:
        if isinstance(value, float):
            return self.vector([value] * self.lanes)
        if isinstance(value.type, self.ir.VectorType):
            return value
        blank = self.ir.VectorType(value.type, self.lanes)(self.ir.Undefined)
        return self._shuffle(
            self.builder.insert_element(blank, value, self.int(0)), [0] * self.lanes
        )

    def _address(self, data: Any, at: Any, kind: Any) -> Any:
        return self.builder.bitcast(self.builder.gep(data, [at], inbounds=True), kind.as_pointer())

    def _masked(
        self, name: str, result: Any, before: list[Any], count: Any, after: list[Any]
    ) -> Any:
        places = self.ir.VectorType(count.type, self.lanes)(list(range(self.lanes)))
        mask = self.builder.icmp_signed("<", places, self._spread(count))
        values, module = [*before, self.int(8), mask, *after], self.builder.module
        name = f"llvm.masked.{name}.v{self.lanes}f64.p0"
        kind = self.ir.FunctionType(result, [value.type for value in values])
        function = module.globals.get(name) or self.ir.Function(module, kind, name)
        return self.builder.call(function, values)

    def _fold(self, join: Any, vector: Any) -> Any:
        while half := vector.type.count // 2:
            vector = join(*(self._shuffle(vector, range(at, at + half)) for at in (0, half)))
        return self.builder.extract_element(vector, self.int(0))

    def _arithmetic(self, instruction: str, a: Any, b: Any) -> Any:
        # A product may fuse with a sum, but nothing may be reordered.
        emit = getattr(self.builder, instruction)
        return emit(self._spread(a), self._spread(b), flags=["contract"])

    add, sub, mul = map(partial(partialmethod, _arithmetic), ("fadd", "fsub", "fmul"))

    def full(self, _: Any, number: Any) -> Any:
        return self._spread(number)

    def load(self, _: Any, data: Any, at: Any) -> Any:
        return self.builder.load(self._address(data, at, self.vector), align=8)

    def load_some(self, _: Any, data: Any, at: Any, count: Any, rest: Any) -> Any:
        address = self._address(data, at, self.vector)
        return self._masked("load", self.vector, [address], count, [self._spread(rest)])

    def store(self, vector: Any, data: Any, at: Any) -> None:
        cell = self.context.get_data_type(self.signature.args[1].dtype)
        if isinstance(cell, self.ir.IntType):
            vector = self.builder.fptosi(vector, self.ir.VectorType(cell, self.lanes))
        self.builder.store(vector, self._address(data, at, vector.type), align=1)

    def store_some(self, vector: Any, data: Any, at: Any, count: Any) -> None:
        fits = self.builder.icmp_signed(">=", count, count.type(self.lanes))
        with self.builder.if_else(fits) as (whole, part):
            with whole:
                self.store(vector, data, at)
            with part:
                address = self._address(data, at, self.vector)
                self._masked("store", self.ir.VoidType(), [vector, address], count, [])

    def if_above(self, *values: Any) -> Any:
        a, b, then, otherwise = map(self._spread, values)
        return self.builder.select(self.builder.fcmp_ordered(">", a, b), then, otherwise)

    def exp(self, vector: Any) -> Any:
        # e^x is 2^k × e^r, where r = x - k ln 2 is small enough for a short series.
        x = self.if_above(vector, LEAST_LOG, vector, LEAST_LOG)
        rounded = self.add(self.mul(x, 1 / math.log(2)), _ROUNDER)
        rest = self.sub(x, self.mul(self.sub(rounded, _ROUNDER), math.log(2)))
        series = 1 / math.factorial(12)
        for power in range(11, -1, -1):
            series = self.add(self.mul(series, rest), 1 / math.factorial(power))
        bits = self.ir.VectorType(self.ir.IntType(64), self.lanes)
        shifted = self.builder.shl(self.builder.bitcast(rounded, bits), bits([52] * self.lanes))
        return self.mul(series, self.builder.bitcast(shifted, self.vector))

    def total(self, vector: Any) -> Any:
        return self._fold(self.add, vector)

    def greatest(self, vector: Any) -> Any:
        return self._fold(lambda a, b: self.if_above(a, b, a, b), vector)

    def registers(self, _: Any) -> Any:
        with self.builder.goto_entry_block():
            cells = self.builder.alloca(self.vector)
        array = self.context.make_array(self.signature.return_type)(self.context, self.builder)
        data, whole = self.builder.bitcast(cells, array.data.type), self.ir.IntType(64)
        self.context.populate_array(
            array,
            data=data,
            shape=[whole(self.lanes)],
            strides=[whole(8)],
            itemsize=8,
            meminfo=None,
        )
        return array._getvalue()


@cache
def teach_numba(*functions: Any) -> None:
    """Give numba the type of a vector, its arithmetic, and the code for each of `functions`."""
    from llvmlite import ir
    from numba import extending, types
    from numba.core.typing import templates

    class Lanes(types.Type):  # type: ignore[misc]
        def __init__(self, lanes: int) -> None:
            self.lanes = lanes
            super().__init__(f"Vector{lanes}")

    @extending.register_model(Lanes)
    class Model(extending.models.PrimitiveModel):  # type: ignore[misc]
        def __init__(self, manager: Any, kind: Lanes) -> None:
            super().__init__(manager, kind, ir.VectorType(ir.DoubleType(), kind.lanes))

    def result_of(name: str, kinds: Any) -> Any:
        if name in ("full", "load", "load_some"):
            return Lanes(len(kinds[0]))
        others = {"store": types.none, "store_some": types.none, "registers": types.float64[::1]}
        others |= {"total": types.float64, "greatest": types.float64}
        return others.get(name) or next((kind for kind in kinds if isinstance(kind, Lanes)), None)

    def teach(function: Any, *forms: tuple[Any, ...]) -> None:
        @templates.infer_global(function)
        class Typing(templates.AbstractTemplate):  # type: ignore[misc]
            def generic(self, kinds: Any, _: Any) -> Any:
                result = result_of(function.__name__, kinds)
                return result and templates.signature(result, *map(types.unliteral, kinds))

        def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return _Writer(context, builder, signature).write(function.__name__, values)

        for form in forms:
            extending.lower_builtin(function, *form)(write)

    for function in (operator.add, operator.sub, operator.mul):
        teach(function, (Lanes, Lanes), (Lanes, types.Float), (types.Float, Lanes))
    for function in functions:
        teach(function, (types.VarArg(types.Any),))
