"""Numba's compiler, without the work that our code has no use for.

It shortens the first wait in three ways:

- Type inference remembers each kind of call. Numba searches hundreds of signatures for each `+`.
- Lowering leaves out what LLVM would remove: copies through memory, and reference counts.
- A rule stays as LLVM IR, and only the kernel that it ends up in is optimised. Numba turns every
  function into machine code, and does so again inside each caller.

All this leans on Numba's private parts, so `compiler.chosen_pipelines` tries it before any use.
"""

import operator
from collections import Counter
from collections.abc import Iterable
from typing import Any, ClassVar

import llvmlite.binding as llvm
from numba import types
from numba.core import cgutils, ir
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import register_pass
from numba.core.environment import lookup_environment
from numba.core.lowering import Lower
from numba.core.typed_passes import (
    IRLegalization,
    NativeLowering,
    NopythonRewrites,
    NopythonTypeInference,
)
from numba.core.typing import signature
from numba.core.untyped_passes import InlineClosureLikes
from numba.cpython.slicing import fix_index
from numba.np.arrayobj import load_item, store_item

COMPARISONS = {min: operator.lt, max: operator.gt}
_signatures: dict[tuple[Any, ...], Any] = {}  # by a function and its arguments' types


def is_written_out(function: Any, kinds: tuple[Any, ...]) -> bool:
    """Whether this call is one of `int`, `min` or `max` that becomes instructions, not a call."""
    key = getattr(function, "typing_key", None)
    fits = len(kinds) == 1 if key is int else len(kinds) > 1 and (key is min or key is max)
    return fits and all(isinstance(each, types.Integer | types.Float) for each in kinds)


class RememberingContext:
    """A typing context that resolves each kind of call only once.

    Numba's own would also compile a rule again for each caller whose flags differ.
    """

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, function: Any, kinds: Any, named: Any) -> Any:
        """The signature of a call of `function` with arguments of these `kinds`."""
        if not named and is_written_out(function, kinds):
            plain = [types.unliteral(each) for each in kinds]
            result = self._context.unify_types(*plain)
            is_truncated = function.typing_key is int and isinstance(result, types.Float)
            return signature(types.intp if is_truncated else result, *plain)
        if named or not isinstance(function, types.Function):
            return self._context.resolve_function_type(function, kinds, named)
        if not _signatures.get(key := (function, *kinds)):
            _signatures[key] = self._context.resolve_function_type(function, kinds, named)
        return _signatures[key]


@register_pass(mutates_CFG=True, analysis_only=False)
class RememberingInference(NopythonTypeInference):  # type: ignore[misc]
    """Numba's type inference, with a `RememberingContext`."""

    _name = "remembering_inference"

    def run_pass(self, state: Any) -> Any:
        context, state.typingctx = state.typingctx, RememberingContext(state.typingctx)
        try:
            return super().run_pass(state)
        finally:
            state.typingctx = context


@register_pass(mutates_CFG=True, analysis_only=False)
class InlineAnyClosures(InlineClosureLikes):  # type: ignore[misc]
    """It skips a function that defines no other."""

    _name = "inline_any_closures"

    def run_pass(self, state: Any) -> Any:
        blocks = state.func_ir.blocks.values()
        has_closure = any(any(block.find_exprs("make_function")) for block in blocks)
        return has_closure and super().run_pass(state)


@register_pass(mutates_CFG=True, analysis_only=False)
class RewriteAnyNamedFields(NopythonRewrites):  # type: ignore[misc]
    """Of Numba's typed rewrites, code that allocates nothing needs only that of `state[name]`."""

    _name = "rewrite_any_named_fields"

    def run_pass(self, state: Any) -> Any:
        has_text = any(isinstance(each, types.StringLiteral) for each in state.typemap.values())
        return has_text and super().run_pass(state)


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


_OUR_PASSES = {
    InlineClosureLikes: InlineAnyClosures,
    NopythonTypeInference: RememberingInference,
    NopythonRewrites: RewriteAnyNamedFields,
    NativeLowering: LeanLowering,
}


def _callers_first(libraries: Iterable[Any]) -> list[Any]:
    """These libraries and their callees. The linker drops a function that has no caller yet."""
    callees_first: dict[Any, None] = {}

    def visit(library: Any) -> None:
        if library not in callees_first:
            for callee in library._linking_libraries if isinstance(library, _Rule) else ():
                visit(callee)
            callees_first[library] = None

    for library in libraries:
        visit(library)
    return [*reversed(callees_first)]


class _Library(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _link_callees(self, module: Any) -> None:
        for library in _callers_first(self._linking_libraries):
            is_rule = isinstance(library, _Rule)
            callee = library.own_module() if is_rule else library._get_module_for_linking()
            module.link_in(callee, preserve=True)


class _Rule(_Library):
    """The IR of one rule. It stands in for its code generator, which it never uses."""

    @property
    def codegen(self) -> Any:
        return self

    def set_env(self, name: str, environment: Any) -> None:
        """The kernel does this, once the rule has an address."""

    def finalize(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    def own_module(self) -> Any:
        return super()._get_module_for_linking()

    def _get_module_for_linking(self) -> Any:
        """The rule with all that it calls, for a caller that Numba compiles in its own way."""
        module = self._final_module.clone()
        self._link_callees(module)
        for function in module.functions:
            if not function.is_declaration and function.linkage == llvm.Linkage.external:
                function.linkage = llvm.Linkage.linkonce_odr
        return module


class _Kernel(_Library):
    def finalize(self) -> None:
        self._link_callees(self._final_module)
        # Numba's first round of optimisation is only for reference counts, and we have none.
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)
        self._finalize_final_module()
        for variable in self._final_module.global_variables:
            if (environment := lookup_environment(variable.name)) is not None:
                self._codegen.set_env(variable.name, environment)  # `print` in a rule needs it


class _Compiler(Compiler):  # type: ignore[misc]
    library_class: ClassVar[type[_Library]]

    def define_pipelines(self) -> Any:
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [
            (_OUR_PASSES.get(step, step), description)
            for step, description in pipeline.passes
            if step is not IRLegalization  # it only marks where references are given up
        ]
        pipeline.finalize()
        return [pipeline]

    def compile_extra(self, function: Any) -> Any:
        library = self.library_class(self.state.targetctx.codegen(), function.__qualname__)
        library.enable_object_caching()
        self.state.library = library
        return super().compile_extra(function)


class RuleCompiler(_Compiler):
    """The `pipeline_class` of a function that only compiled code calls."""

    library_class = _Rule


class KernelCompiler(_Compiler):
    """The `pipeline_class` of a function that Python calls."""

    library_class = _Kernel
