"""Leaves an inner kernel as LLVM code, to be optimised once in the kernel that it is linked into.

numba optimises each function together with all that it calls, and generates machine code for them
all. So a function that lies four calls deep is compiled five times, and only the last is ever run.
Here an inner kernel only lists its callees, and the kernel links each of them once.

numba also passes every field of a tuple of arrays, used or not. LLVM drops the unused ones only for
functions that are private to a module, so a kernel makes its copies of inner kernels private.

No option does either, so this module overrides private methods of numba's code library.
With a numba that lacks one of them, kernels are compiled in the usual, slower way.
"""

import dis
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

_OVERRIDDEN = (
    "_optimize_functions",
    "_optimize_final_module",
    "_get_module_for_linking",
    "_verify_declare_only_symbols",
)


class _LinkOnlyLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Holds the unoptimised code of one function, for kernels to link."""

    def __init__(self, codegen: Any, name: str, *, may_inline: bool) -> None:
        super().__init__(codegen, name)
        self._may_inline, self.callees = may_inline, list[Any]()

    def add_linking_library(self, library: Any) -> None:
        """Leave a callee to the kernel, which then links it once and not at every depth."""
        self.callees.append(library)

    def _verify_declare_only_symbols(self) -> None:
        """Accept that the callees are not defined yet."""

    def add_ir_module(self, ir_module: Any) -> None:
        """Add the function's own code."""
        if not self._may_inline:
            for function in _defined_functions(ir_module):
                function.attributes.add("noinline")
        super().add_ir_module(ir_module)

    def _optimize_functions(self, module: Any) -> None:
        """Run no passes, and only set the data layout that linking needs."""
        module.data_layout = str(self.codegen.target_data)

    def _optimize_final_module(self) -> None:
        """Set a copy of the code aside for callers, and exclude the rest from code generation."""
        self._linkable = self._final_module.clone()
        for function in _defined_functions(self._linkable):
            if function.linkage.name == "external":
                function.linkage = "weak_odr"  # several callees may bring the same function
        for function in _defined_functions(self._final_module):
            function.linkage = "available_externally"

    def _get_module_for_linking(self) -> Any:
        return self._linkable


class _LinkOnlyCompiler(Compiler):  # type: ignore[misc]
    """Runs numba's usual passes, and lowers the function into a `_LinkOnlyLibrary`."""

    def define_pipelines(self) -> Any:
        state = self.state
        # Every inlined copy of a loop would be vectorised anew, for no gain at run time.
        has_loop = any(
            step.opname == "FOR_ITER" for step in dis.get_instructions(state.func_id.func)
        )
        state.library = _LinkOnlyLibrary(
            state.targetctx.codegen(), state.func_id.func_qualname, may_inline=not has_loop
        )
        return super().define_pipelines()


class _KernelLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Holds a kernel, with private copies of the functions that it calls."""

    def add_linking_library(self, library: Any) -> None:
        if library not in self._linking_libraries:
            super().add_linking_library(library)
            for callee in getattr(library, "callees", ()):
                self.add_linking_library(callee)

    def _optimize_final_module(self) -> None:
        for function in _defined_functions(self._final_module):
            is_compiled_python = function.name.startswith("_ZN")
            if is_compiled_python and function.linkage.name in ("weak_odr", "linkonce_odr"):
                function.linkage = "internal"
        super()._optimize_final_module()


class _KernelCompiler(Compiler):  # type: ignore[misc]
    """Runs numba's usual passes, and lowers the function into a `_KernelLibrary`."""

    def define_pipelines(self) -> Any:
        state = self.state
        state.library = _KernelLibrary(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        return super().define_pipelines()


def _defined_functions(module: Any) -> list[Any]:
    return [function for function in module.functions if not function.is_declaration]


_CAN_OVERRIDE = all(hasattr(JITCodeLibrary, name) for name in _OVERRIDDEN)
INNER_PIPELINE = _LinkOnlyCompiler if _CAN_OVERRIDE else Compiler
KERNEL_PIPELINE = _KernelCompiler if _CAN_OVERRIDE else Compiler
