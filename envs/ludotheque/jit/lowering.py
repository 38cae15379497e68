"""From Numba's typed IR to LLVM's, in fewer instructions.

Much of a first wait goes into writing instructions that LLVM then removes: copies of arguments and
arrays through memory, and the bookkeeping of reference counts, which our code does not have. This
leans on Numba's private parts; see the bound in `pyproject.toml`.
"""

import operator
from collections import Counter
from typing import Any

from numba import types
from numba.core import cgutils, ir
from numba.core.compiler_machinery import register_pass
from numba.core.datamodel.models import TupleModel
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering
from numba.cpython.slicing import fix_index
from numba.extending import register_model
from numba.np.arrayobj import load_item, store_item

from ludotheque.jit.inference import COMPARISONS, RememberingContext, is_written_out


class Bundle(types.NamedTuple):  # type: ignore[misc]
    """The type of a named tuple of arguments, which is passed whole and not field by field."""


@register_model(Bundle)
class _BundleModel(TupleModel):  # type: ignore[misc]
    def get_argument_type(self) -> Any:
        return self.get_value_type()

    def as_argument(self, builder: Any, value: Any) -> Any:
        return value

    def from_argument(self, builder: Any, value: Any) -> Any:
        return value


class _Lower(Lower):  # type: ignore[misc]
    def init(self) -> None:
        super().init()
        assignments = [it for block in self.blocks.values() for it in block.find_insts(ir.Assign)]
        counts = Counter(each.target.name for each in assignments)
        # An argument that is never assigned again needs no memory. It gets its value on entry.
        self._arguments: dict[str, Any] = {
            each.target.name: None
            for each in assignments
            if isinstance(each.value, ir.Arg) and counts[each.target.name] == 1
        }

    def _alloca_var(self, name: str, fetype: Any) -> None:
        if name not in self._arguments:
            super()._alloca_var(name, fetype)

    def loadvar(self, name: str) -> Any:
        return self._arguments[name] if name in self._arguments else super().loadvar(name)

    def storevar(self, value: Any, name: str, argidx: int | None = None) -> None:
        if name in self._arguments:
            self._arguments[name] = value
        else:
            super().storevar(value, name, argidx)

    def lower_call(self, resty: Any, expr: Any) -> Any:
        function, signature = self.typeof(expr.func.name), self.fndesc.calltypes[expr]
        if expr.kws or not is_written_out(function, signature.args):
            return super().lower_call(resty, expr)
        context, builder, kind = self.context, self.builder, signature.return_type
        given = self.fold_call_args(function, signature, expr.args, expr.vararg, ())
        result, *others = (
            context.cast(builder, value, own, kind)
            for value, own in zip(given, signature.args, strict=True)
        )
        for other in others:
            beats = context.get_function(
                COMPARISONS[function.typing_key], types.boolean(kind, kind)
            )
            result = builder.select(beats(builder, (other, result)), other, result)
        return context.cast(builder, result, kind, resty)

    def lower_binop(self, resty: Any, expr: Any, op: Any) -> Any:
        """Numba looks for special cases of constants, but among numbers only `**` has any."""
        signature = self.fndesc.calltypes[expr]
        are_numbers = all(isinstance(each, types.Number | types.Boolean) for each in signature.args)
        if not are_numbers or op in (operator.pow, operator.ipow):
            return super().lower_binop(resty, expr, op)
        typing = RememberingContext(self.context.typing_context)
        function = typing.resolve_value_type(op)
        signature = typing.resolve_function_type(function, signature.args, {})
        operands = [*map(self._cast_var, (expr.lhs, expr.rhs), signature.args)]
        result = self.context.get_function(function, signature)(self.builder, operands)
        return self.context.cast(self.builder, result, signature.return_type, resty)

    def _address(self, array: Any, index: Any) -> Any:
        """The address of `array[index]`, if that is one element and needs no check; else None."""
        kind, index_kind, builder = self.typeof(array.name), self.typeof(index.name), self.builder
        is_tuple = isinstance(index_kind, types.BaseTuple)
        kinds = list(index_kind) if is_tuple else [index_kind]
        if not (
            type(kind) is types.Array
            and kind.layout == "C"
            and kind.ndim == len(kinds)
            and all(isinstance(each, types.Integer) for each in kinds)
            and not self.context.enable_boundscheck
        ):
            return None
        model = self.context.data_model_manager[kind]
        value, given, offset = self.loadvar(array.name), self.loadvar(index.name), None
        shape = model.get(builder, value, "shape")
        indices = cgutils.unpack_tuple(builder, given, len(kinds)) if is_tuple else [given]
        for axis, (at, at_kind) in enumerate(zip(indices, kinds, strict=True)):
            size = builder.extract_value(shape, axis)
            at = self.context.cast(builder, at, at_kind, types.intp)
            at = fix_index(builder, at, size) if at_kind.signed else at
            offset = at if offset is None else builder.add(builder.mul(offset, size), at)
        return builder.gep(model.get(builder, value, "data"), [offset])

    def lower_getitem(self, resty: Any, expr: Any, value: Any, index: Any, signature: Any) -> Any:
        if (address := self._address(value, index)) is None:
            return super().lower_getitem(resty, expr, value, index, signature)
        item = load_item(self.context, self.builder, self.typeof(value.name), address)
        return self.context.cast(self.builder, item, signature.return_type, resty)

    def lower_setitem(self, target_var: Any, index_var: Any, value_var: Any, signature: Any) -> Any:
        if (address := self._address(target_var, index_var)) is None:
            return super().lower_setitem(target_var, index_var, value_var, signature)
        kind = self.typeof(target_var.name)
        item = self._cast_var(value_var, kind.dtype)
        return store_item(self.context, self.builder, kind, item, address)


@register_pass(mutates_CFG=True, analysis_only=False)
class LeanLowering(NativeLowering):  # type: ignore[misc]
    """The pass that takes the place of Numba's `NativeLowering`."""

    _name = "lean_lowering"
    lowering_class = _Lower
