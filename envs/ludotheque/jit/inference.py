"""Numba's type inference and its passes over the IR, in less time.

Numba searches hundreds of signatures for each `+`, compiles a function for each kind of `max`, and
runs passes for features that rules seldom use. This leans on its private parts; see the bound in
`pyproject.toml`.
"""

import operator
from typing import Any

from numba import types
from numba.core.compiler_machinery import register_pass
from numba.core.typed_passes import NopythonRewrites, NopythonTypeInference
from numba.core.typing import signature
from numba.core.untyped_passes import InlineClosureLikes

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
