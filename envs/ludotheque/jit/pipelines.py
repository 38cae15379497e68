"""Numba's compiler, without the work that our code has no use for.

Numba optimises every function and turns it into machine code, and then does both again inside each
of its callers. Python never calls a rule, so here a rule stays as LLVM IR, and only the kernel that
it ends up in is optimised. This leans on Numba's private parts; see the bound in `pyproject.toml`.
"""

from collections.abc import Iterable
from typing import Any, ClassVar

import llvmlite.binding as llvm
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.environment import lookup_environment
from numba.core.typed_passes import (
    IRLegalization,
    NativeLowering,
    NopythonRewrites,
    NopythonTypeInference,
)
from numba.core.untyped_passes import InlineClosureLikes

from ludotheque.jit.inference import InlineAnyClosures, RememberingInference, RewriteAnyNamedFields
from ludotheque.jit.lowering import LeanLowering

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
