"""Optimising each kernel once, together with all that it calls.

Numba optimises every function three times and turns it into machine code, and then does it all again in each caller
that inlines it. Here a function that only kernels call is just tidied, and handed on as LLVM code. This overrides
private methods of Numba's libraries, but only julei's own functions get these classes.
"""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from llvmlite import binding
from numba.core import codegen, compiler

_WRAPPER = "_ZN7cpython"  # begins the name of the function that unpacks a kernel's Python arguments


class _KernelLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if function.name.startswith(_WRAPPER):  # it is long, and its time goes to Python's own code
                function.attributes.add("noinline")
                function.attributes.add("optnone")
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        for function in module.functions:
            if not function.is_declaration:
                passes = binding.create_new_function_pass_manager()
                passes.add_sroa_pass()
                passes.add_simplify_cfg_pass()
                passes.add_instruction_combine_pass()
                passes.run(function, self._codegen._pass_builder())

    def _optimize_final_module(self) -> None:
        builder = self._codegen._pass_builder()
        builder.getModulePassManager().run(self._final_module, builder)


class _InlinedLibrary(_KernelLibrary):
    def _optimize_final_module(self) -> None:
        """The kernel's module will hold this one."""

    def _finalize_final_module(self) -> None:
        self._finalized = True

    @property
    def codegen(self) -> Any:
        """Numba stores a pointer in the machine code, and there is none."""
        return SimpleNamespace(set_env=lambda name, environment: None)


class Pipeline(compiler.Compiler):  # type: ignore[misc]
    """Numba's own passes, which fill one of those libraries."""

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        state = self.state
        kind = _InlinedLibrary if state.flags.no_cpython_wrapper else _KernelLibrary
        state.library = kind(state.targetctx.codegen(), function.__qualname__)
        state.library.enable_object_caching()
        return super().compile_extra(function)
